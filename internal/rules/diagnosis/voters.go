package diagnosis

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

// peers is the raft configuration as the leader has it, or else the newest log.
func (v view) peers() []netip.AddrPort {
	if len(v.sides) == 0 {
		return v.Local.Peers
	}
	if leader := v.serverAt(v.leader); leader.hasData() {
		return leader.Raft.Peers
	}
	return v.sides[0][0].Raft.Peers
}

// isVoter reports whether raft gives an address a vote. Where that could not be
// read, every peer but a read replica is taken to have one.
func (v view) isVoter(raftAddr netip.AddrPort) bool {
	for _, server := range v.RaftConfig {
		if server.Address == raftAddr.String() {
			return server.Voter
		}
	}
	return v.RaftConfig == nil && !v.serverAt(raftAddr).Replica && slices.Contains(v.peers(), raftAddr)
}

func (v view) voters() []netip.AddrPort { return where(v.peers(), v.isVoter) }

// votingAgents are those that raft gives a vote, as far as they were asked.
func (v view) votingAgents() []ObservedAgent { return each(v.voters(), v.serverAt) }

func quorum(voters int) int { return voters/2 + 1 }

// failureTolerance is how many more voters may fail. It is negative if no write can be committed.
func (v view) failureTolerance() int {
	voters := len(v.voters())
	following := voters - len(v.votersNotFollowing())
	return following - quorum(voters)
}

// commits is true if a leader and a quorum take writes.
func (v view) commits() bool {
	following := without(v.votingAgents(), v.isNotFollowing)
	return v.leader.IsValid() && len(following) >= quorum(len(v.voters()))
}

// isNotFollowing is true of a server that cannot take part in a write.
func (v view) isNotFollowing(a ObservedAgent) bool {
	leader := v.serverAt(v.leader)
	switch {
	case a.leader() != v.leader:
		return true
	case a.Reach == Answers && !a.knows(leader): // it passes writes on only to a leader in its member list
		return true
	case a.Raft == nil || a.Earlier == nil || leader.Earlier == nil:
		return false
	}

	// A log that lags is no fault while it grows.
	stalled := a.Raft.LastIndex == a.Earlier.LastIndex
	return stalled && a.Raft.LastIndex < leader.Earlier.LastIndex
}

// votersNotFollowing are the voters that are known to add nothing to a quorum.
func (v view) votersNotFollowing() []ObservedAgent {
	return where(v.votingAgents(), func(a ObservedAgent) bool { return v.isNotFollowing(a) && !v.mayFollowUnseen(a) })
}

// mayFollowUnseen is true of a voter that could not be asked. One whose certificate the servers refuse
// cannot follow, unless it is only out of date: connections that are open outlast that.
func (v view) mayFollowUnseen(a ObservedAgent) bool {
	isRefused := a.TLS.Untrusted != nil && !v.outOfDate(a) && v.self.Server && v.self.hasRaftStatus()
	return v.hasUnknownRaft(a) && !isRefused
}

// CurrentRaftConfig returns RaftConfig and RaftConfigProblem, unless RaftConfig lists other servers than the leader does.
// Then it returns no votes, and the reason.
func (c Cluster) CurrentRaftConfig() ([]consulapi.RaftServer, string) {
	peers := each(newView(c).peers(), netip.AddrPort.String)
	slices.Sort(peers)
	listed := each(c.RaftConfig, func(s consulapi.RaftServer) string { return s.Address })
	slices.Sort(listed)

	isCurrent := len(peers) > 0 && slices.Equal(peers, listed)
	if c.RaftConfig != nil && !isCurrent {
		return nil, "this agent's list of them is not the leader's"
	}
	return c.RaftConfig, c.RaftConfigProblem
}
