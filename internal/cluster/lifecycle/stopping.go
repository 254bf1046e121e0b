package lifecycle

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/running"
)

const (
	// stopWindow covers the spread between the hooks of pods that are deleted together.
	stopWindow = 2 * time.Second
	stopPoll   = stopWindow / 10
)

// whyKeepVote returns why a server must not leave, or "". Each server that leaves
// takes a copy of the data out of raft, so it must be the only one that stops.
func whyKeepVote(ctx context.Context, local running.Instance) (string, error) {
	name := local.Config.NodeName.V
	notice := stopNotice{pool: local.Gossip(), name: name, addr: local.Network.LocalAddr()}
	list, other, err := notice.exchange(ctx)
	if err != nil {
		return "", err
	}
	if other != "" {
		return fmt.Sprintf("%q is stopping too", other), nil
	}

	raft, err := local.RPC().Status(ctx, local.RaftAddr())
	if err != nil {
		return "", err
	}
	if !slices.Contains(raft.Peers, local.RaftAddr()) {
		return "", nil // it has no vote to keep
	}
	entry, _ := list.Named(name)
	if len(raft.Peers) < entry.Expect() {
		return fmt.Sprintf("raft is down to %d of %d servers", len(raft.Peers), entry.Expect()), nil
	}

	for _, peer := range raft.Peers {
		if !answersStatus(ctx, local.RPC(), peer) {
			return fmt.Sprintf("the server at %v does not answer", peer), context.Cause(ctx)
		}
	}
	return "", nil
}

func answersStatus(ctx context.Context, rpc consulapi.RPC, server netip.AddrPort) bool {
	ctx, cancel := context.WithTimeout(ctx, stopWindow)
	defer cancel()
	_, err := rpc.Status(ctx, server)
	return err == nil
}

// stopPool is what a stopNotice needs of a gossip.Client.
type stopPool interface {
	Members(ctx context.Context, peer netip.AddrPort) (gossip.List, error)
	SayStopping(ctx context.Context, name string, clock uint64, peers []netip.AddrPort) error
}

// stopNotice is a server's word to the others that it is about to stop.
type stopNotice struct {
	pool stopPool
	// name and addr are those of the local server.
	name string
	addr netip.AddrPort
}

// exchange sends the notice, and then listens for that of another server. It returns the
// newest member list, and that server's name if there is one. Only notices that
// arrive meanwhile count, so the hosts' clocks need not agree.
func (n stopNotice) exchange(ctx context.Context) (gossip.List, string, error) {
	list, err := n.pool.Members(ctx, n.addr)
	if err != nil || len(list.Servers()) == 1 {
		return list, "", err
	}
	earlier := list.Stopping()
	if err := n.send(ctx, list); err != nil {
		return list, "", err
	}

	end := time.Now().Add(stopWindow)
	for time.Now().Before(end) {
		time.Sleep(stopPoll)
		list, err = n.pool.Members(ctx, n.addr)
		if err != nil {
			return list, "", err
		}
		if other := n.newlyStopping(earlier, list.Stopping()); other != "" {
			// The other server may have started to listen after the first notice, so it gets a second.
			return list, other, n.send(ctx, list)
		}
	}
	return list, "", nil
}

func (n stopNotice) send(ctx context.Context, list gossip.List) error {
	peers := []netip.AddrPort{n.addr}
	for _, server := range list.Servers() {
		peers = append(peers, server.Addr)
	}
	return n.pool.SayStopping(ctx, n.name, list.EventClock(), peers)
}

// newlyStopping returns another server whose notice is newer than it was earlier, or "". The times are serf's event clock.
func (n stopNotice) newlyStopping(earlier, current map[string]uint64) string {
	for server, at := range current {
		if server != n.name && at > earlier[server] {
			return server
		}
	}
	return ""
}
