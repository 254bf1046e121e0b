package observe

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const (
	// lookupTime leaves time to ask the addresses that DNS gave.
	lookupTime    = 1500 * time.Millisecond
	usualSerfPort = 8301
)

// askJoinEntries resolves each join entry, and asks its addresses.
// Both results have an element for each entry, which is filled once o.work is done.
func (o *observer) askJoinEntries() ([]diagnosis.Name, [][]diagnosis.WrongPort) {
	entries := o.Joins.Gating()
	lookup := discover.WithPrograms(o.Request.Programs, discover.NewLookup(nil))
	names := make([]diagnosis.Name, len(entries))
	wrongPorts := make([][]diagnosis.WrongPort, len(entries))

	for i, entry := range entries {
		o.work.Go(func() {
			names[i] = o.resolve(lookup, entry)
			for _, addr := range atMost(mostPerName, names[i].Addrs) {
				o.askGossip(addr)
			}
			wrongPorts[i] = o.wrongPorts(names[i])
		})
	}
	return names, wrongPorts
}

func (o *observer) resolve(lookup dnswait.LookupFunc, entry dnswait.Peer) diagnosis.Name {
	ctx, cancel := context.WithTimeout(o.ctx, lookupTime)
	defer cancel()
	round := dnswait.Resolve(ctx, lookup, []dnswait.Peer{entry}, nil)
	return diagnosis.Resolved(round.Results[0])
}

// wrongPorts finds an entry that lacks a port and needs one. Consul gives such an
// entry the local agent's serf port, while the peer may listen on the usual one.
func (o *observer) wrongPorts(name diagnosis.Name) []diagnosis.WrongPort {
	i := slices.IndexFunc(o.Joins, func(j agent.Join) bool {
		return j.Peer.Host == name.Entry && j.Peer.Port != usualSerfPort && j.PortIsImplied()
	})
	if i < 0 || len(name.Addrs) == 0 {
		return nil
	}
	addr := name.Addrs[0]

	atUsualPort := o.pull(o.gossip, netip.AddrPortFrom(addr.Addr(), usualSerfPort))
	if atUsualPort.reach != diagnosis.Answers {
		return nil
	}

	// The entry is right as it stands if it leads to another agent, whether a listed one or one that answers.
	isPeerOfEntry := func(m gossip.Member) bool { return slices.Contains(name.Addrs, m.Addr) && !o.Network.IsSelf(m.Addr) }
	if slices.ContainsFunc(atUsualPort.list.Members, isPeerOfEntry) {
		return nil
	}
	atImpliedPort := o.pull(o.gossip, addr)
	if atImpliedPort.reach == diagnosis.Answers && !o.Network.IsSelf(addr) {
		return nil
	}
	return []diagnosis.WrongPort{{Join: o.Joins[i], Served: usualSerfPort}}
}
