package diagnosis

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/election"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
	"github.com/consul-init/consul-init/nodeid"
)

// sortIntoClusters groups servers with data into sides. It keeps servers apart unless something shows
// that they belong together. A server with no leader never bridges two sides that have one.
func (v view) sortIntoClusters(servers []ObservedAgent) [][]ObservedAgent {
	hasLeader := func(a ObservedAgent) bool { return v.confirmedLeader(a).IsValid() }

	// Servers with the same raft configuration name two leaders only while the leader changes.
	sides := connectedGroups(where(servers, hasLeader), func(a, b ObservedAgent) bool {
		return a.leader() == b.leader() || slices.Equal(a.Raft.Peers, b.Raft.Peers)
	})

	for _, group := range connectedGroups(without(servers, hasLeader), v.inSameCluster) {
		i := slices.IndexFunc(sides, func(side []ObservedAgent) bool { return v.belongsTo(side, group) })
		if i >= 0 {
			sides[i] = append(sides[i], group...)
		} else {
			sides = append(sides, group)
		}
	}

	for _, side := range sides {
		// By raft's own rule, the first then has every committed entry that any of them has.
		slices.SortFunc(side, func(a, b ObservedAgent) int { return cmp.Or(newestFirst(a, b), byName(a, b)) })
	}
	slices.SortStableFunc(sides, func(a, b []ObservedAgent) int {
		return cmp.Compare(b[0].Raft.LastIndex, a[0].Raft.LastIndex)
	})
	return sides
}

// belongsTo is true if a group of servers with no leader is part of side.
func (v view) belongsTo(side, group []ObservedAgent) bool {
	return len(linkedTo(side, group, v.inSameCluster)) > 0 && !v.linkedOnlyByFewFollowers(side, group)
}

// linkedTo returns the servers of side that are linked with some server of group, in either direction.
func linkedTo(side, group []ObservedAgent, linked func(a, b ObservedAgent) bool) []ObservedAgent {
	return where(side, func(a ObservedAgent) bool {
		return slices.ContainsFunc(group, func(b ObservedAgent) bool { return linked(a, b) || linked(b, a) })
	})
}

// linkedOnlyByFewFollowers is true if a minority of side, without its leader, is all that links it with group.
// Such a link proves nothing: the fix for a split empties servers and moves them across, and they keep their IDs.
func (v view) linkedOnlyByFewFollowers(side, group []ObservedAgent) bool {
	links := linkedTo(side, group, v.lists)
	isMinority := len(links) > 0 && 2*len(links) < len(side)

	leader := v.leaderOf(side)
	includesLeader := slices.ContainsFunc(links, func(a ObservedAgent) bool { return a.RaftAddr == leader })
	return isMinority && !includesLeader
}

// lists is true if a has b itself in its member list or its raft configuration.
func (v view) lists(a, b ObservedAgent) bool {
	if a.knows(b) {
		return true
	}
	withoutPeers := samecluster.Side{Known: v.sideOf(b).Known}
	return samecluster.Compare(v.sideOf(a), withoutPeers, false) == samecluster.Ours
}

func (v view) inSameCluster(a, b ObservedAgent) bool {
	// A waiting server is in no pool, so only its log can link it.
	countsIt := slices.ContainsFunc(a.Voters, func(voter election.Voter) bool { return voter.ID != "" && voter.ID == b.ID })
	return countsIt || a.knows(b) || samecluster.Compare(v.sideOf(a), v.sideOf(b), false) == samecluster.Ours
}

// sideOf describes a server for package samecluster. Only the local server and a waiting one give the true IDs
// of their raft peers. For any other server, they are looked up by address in its member list.
func (v view) sideOf(a ObservedAgent) samecluster.Side {
	named := func(m Member) samecluster.Server {
		derived := m.ID == nodeid.Derive(m.Datacenter, "", m.Name)
		return samecluster.Server{ID: m.ID, Addr: m.RaftAddr, Derived: derived}
	}
	side := samecluster.Side{Known: []samecluster.Server{named(a.Member)}}
	if v.isSelf(a) && len(v.Local.Raft) > 0 {
		side.Raft = samecluster.Stored(v.Local.Raft)
		return side
	}
	if a.waits() {
		side.Raft = each(a.Voters, func(voter election.Voter) samecluster.Server {
			return samecluster.Server{ID: voter.ID, Addr: voter.Addr}
		})
		return side
	}
	side.Raft = each(a.Raft.Peers, func(addr netip.AddrPort) samecluster.Server {
		i := slices.IndexFunc(a.Servers, func(m Member) bool { return m.RaftAddr == addr })
		if i >= 0 {
			return named(a.Servers[i])
		}
		return samecluster.Server{Addr: addr}
	})
	return side
}

// confirmedLeader returns the leader that a names, unless that server is gone or denies it.
// Followers go on naming a leader that has died.
func (v view) confirmedLeader(a ObservedAgent) netip.AddrPort {
	named := v.serverAt(a.leader())
	confirms := named.leader() == a.leader()
	runsWithUnknownRaft := named.hasKnownSettings() && named.Raft == nil
	if confirms || runsWithUnknownRaft {
		return a.leader()
	}
	return netip.AddrPort{}
}

func (v view) leaderOf(side []ObservedAgent) netip.AddrPort {
	return mostCommon(where(each(side, v.confirmedLeader), netip.AddrPort.IsValid))
}
