package lifecycle

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/running"
)

// stopWindow covers the spread between the hooks of pods that are deleted together.
const stopWindow = 2 * time.Second

// whyStay returns why a server must keep its vote, or "". Each server that leaves
// takes a copy of the data out of raft, so it must be the only one that stops.
func whyStay(ctx context.Context, local running.Instance) (string, error) {
	list, other, err := hearOthersStop(ctx, local)
	switch {
	case err != nil:
		return "", err
	case other != "":
		return fmt.Sprintf("%q is stopping too", other), nil
	}
	self := local.RaftAddr()
	raft, err := local.RPC().Status(ctx, self)
	if err != nil || !slices.Contains(raft.Peers, self) {
		return "", err
	}
	if entry, _ := list.Named(local.Config.NodeName.V); len(raft.Peers) < entry.Expect() {
		return fmt.Sprintf("raft is down to %d of %d servers", len(raft.Peers), entry.Expect()), nil
	}
	for _, peer := range raft.Peers {
		asking, cancel := context.WithTimeout(ctx, stopWindow)
		_, err := local.RPC().Status(asking, peer)
		if cancel(); err != nil {
			return fmt.Sprintf("the server at %v does not answer", peer), context.Cause(ctx)
		}
	}
	return "", nil
}

// hearOthersStop tells the servers that this one is about to stop, and listens for
// another that says so. Only what is new counts, so no clocks are compared.
func hearOthersStop(ctx context.Context, local running.Instance) (list gossip.List, other string, err error) {
	client, name, self := local.Gossip(), local.Config.NodeName.V, local.Network.Reach()
	say := func() error {
		peers := []netip.AddrPort{self}
		for _, server := range list.Servers() {
			peers = append(peers, server.Addr)
		}
		return client.SayStopping(ctx, name, list.EventClock(), peers)
	}
	if list, err = client.Members(ctx, self); err != nil || len(list.Servers()) == 1 {
		return list, "", err
	}
	before := list.Stopping()
	err = say()
	for end := time.Now().Add(stopWindow); err == nil && time.Now().Before(end); {
		time.Sleep(stopWindow / 10)
		list, err = client.Members(ctx, self)
		for server, at := range list.Stopping() {
			if server != name && at > before[server] {
				// The other may have started to listen after this one spoke.
				return list, server, say()
			}
		}
	}
	return list, "", err
}
