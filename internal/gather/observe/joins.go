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

// runPrograms returns what each program among the join entries prints, by its entry. Each has its own time limit.
func runPrograms(ctx context.Context, local agent.Local) map[string]diagnosis.Name {
	programs := local.Request.Programs
	entries := slices.DeleteFunc(local.Joins.Gating(), func(entry dnswait.Peer) bool {
		return !slices.ContainsFunc(programs, func(p discover.Program) bool { return p.Host == entry.Host })
	})

	printed := map[string]diagnosis.Name{}
	for _, result := range dnswait.Resolve(ctx, discover.WithPrograms(programs, nil), entries, nil).Results {
		printed[result.Peer.Host] = diagnosis.Resolved(result)
	}
	return printed
}

// askJoinEntries resolves each join entry that is no program, and asks the addresses of all.
// Both results have an element for each entry, which is filled once o.work is done.
func (o *observer) askJoinEntries(printed map[string]diagnosis.Name) ([]diagnosis.Name, [][]diagnosis.WrongPort) {
	entries := o.Joins.Gating()
	lookup := discover.NewLookup(nil)
	names := make([]diagnosis.Name, len(entries))
	wrongPorts := make([][]diagnosis.WrongPort, len(entries))

	for i, entry := range entries {
		o.work.Go(func() {
			name, isProgram := printed[entry.Host]
			if !isProgram {
				name = o.resolve(lookup, entry)
			}
			names[i] = name
			for _, addr := range atMost(mostPerName, names[i].Addrs) {
				if o.admitJoinAddress(addr) {
					o.askGossip(addr)
				}
			}
			wrongPorts[i] = o.wrongPorts(names[i])
		})
	}
	return names, wrongPorts
}

// admitJoinAddress reports whether there is room to ask addr.
func (o *observer) admitJoinAddress(addr netip.AddrPort) bool {
	o.mu.Lock()
	defer o.mu.Unlock()

	switch {
	case slices.Contains(o.fromJoinEntries, addr):
		return true
	case len(o.fromJoinEntries) >= mostFromJoinEntries:
		o.noteUnasked(addr)
		return false
	}
	o.fromJoinEntries = append(o.fromJoinEntries, addr)
	return true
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
