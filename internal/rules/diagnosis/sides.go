package diagnosis

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/samecluster"
	"github.com/consul-init/consul-init/nodeid"
)

// sortIntoClusters keeps servers apart unless something shows that they belong
// together. A server with no leader never bridges two that have one.
func (v view) sortIntoClusters(holders []ObservedAgent) [][]ObservedAgent {
	isLed := func(a ObservedAgent) bool { return v.confirmedLeader(a).IsValid() }
	// One configuration has two leaders only for the moment of a change.
	sides := connectedGroups(where(holders, isLed), func(a, b ObservedAgent) bool {
		return a.leader() == b.leader() || slices.Equal(a.Raft.Peers, b.Raft.Peers)
	})
	for _, group := range connectedGroups(where(holders, func(a ObservedAgent) bool { return !isLed(a) }), v.inSameCluster) {
		inSameCluster := func(a ObservedAgent) bool {
			return slices.ContainsFunc(group, func(b ObservedAgent) bool { return v.inSameCluster(a, b) || v.inSameCluster(b, a) })
		}
		if i := slices.IndexFunc(sides, func(side []ObservedAgent) bool {
			return slices.ContainsFunc(side, inSameCluster) && !v.linkedOnlyByFewFollowers(side, group)
		}); i >= 0 {
			sides[i] = append(sides[i], group...)
		} else {
			sides = append(sides, group)
		}
	}
	for _, side := range sides {
		// By raft's own rule, the first then has every committed entry that any of them has.
		slices.SortFunc(side, func(a, b ObservedAgent) int { return cmp.Or(newestFirst(a, b), byName(a, b)) })
	}
	slices.SortStableFunc(sides, func(a, b []ObservedAgent) int { return cmp.Compare(b[0].Raft.LastIndex, a[0].Raft.LastIndex) })
	return sides
}

// linkedOnlyByFewFollowers is true if a few followers are all that links group with side. They may
// have been emptied and moved across, as the cure for a split has it, and kept their IDs.
func (v view) linkedOnlyByFewFollowers(side, group []ObservedAgent) bool {
	lists := func(a, b ObservedAgent) bool {
		return a.knows(b) || samecluster.Compare(v.sideOf(a), samecluster.Side{Known: v.sideOf(b).Known}, false) == samecluster.Ours
	}
	links := where(side, func(a ObservedAgent) bool {
		return slices.ContainsFunc(group, func(b ObservedAgent) bool { return lists(a, b) || lists(b, a) })
	})
	return len(links) > 0 && 2*len(links) < len(side) && !slices.ContainsFunc(links, func(a ObservedAgent) bool { return a.RaftAddr == v.leaderOf(side) })
}

func (v view) inSameCluster(a, b ObservedAgent) bool {
	return a.knows(b) || samecluster.Compare(v.sideOf(a), v.sideOf(b), false) == samecluster.Ours
}

// sideOf names a server's raft peers by its member list. Only the local server's own log gives the true IDs.
func (v view) sideOf(a ObservedAgent) samecluster.Side {
	named := func(m Member) samecluster.Server {
		return samecluster.Server{ID: m.ID, Addr: m.RaftAddr, Derived: m.ID == nodeid.Derive(m.Datacenter, "", m.Name)}
	}
	side := samecluster.Side{Known: []samecluster.Server{named(a.Member)}}
	if v.isSelf(a) && len(v.Local.Raft) > 0 {
		side.Raft = samecluster.Stored(v.Local.Raft)
		return side
	}
	side.Raft = each(a.Raft.Peers, func(addr netip.AddrPort) samecluster.Server {
		if i := slices.IndexFunc(a.Servers, func(m Member) bool { return m.RaftAddr == addr }); i >= 0 {
			return named(a.Servers[i])
		}
		return samecluster.Server{Addr: addr}
	})
	return side
}

// confirmedLeader returns the leader that a names, unless that is gone or denies it: followers go on naming a dead one.
func (v view) confirmedLeader(a ObservedAgent) netip.AddrPort {
	if leader, _ := v.serverAt(a.leader()); leader.leader() == a.leader() || leader.hasKnownSettings() && leader.Raft == nil {
		return a.leader()
	}
	return netip.AddrPort{}
}

func (v view) leaderOf(side []ObservedAgent) netip.AddrPort {
	return mostCommon(where(each(side, v.confirmedLeader), netip.AddrPort.IsValid))
}
