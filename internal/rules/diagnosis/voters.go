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
	if leader, found := v.serverAt(v.leader); found && leader.hasData() {
		return leader.Raft.Peers
	}
	return v.sides[0][0].Raft.Peers
}

// isVoter reports whether raft gives an address a vote. Where that could not be
// read, every peer but a read replica is taken to have one.
func (v view) isVoter(raftAddr netip.AddrPort) bool {
	for _, server := range v.Votes {
		if server.Address == raftAddr.String() {
			return server.Voter
		}
	}
	agent, _ := v.serverAt(raftAddr)
	return v.Votes == nil && !agent.Replica && slices.Contains(v.peers(), raftAddr)
}

func (v view) voters() []netip.AddrPort { return where(v.peers(), v.isVoter) }

// votingAgents are those that raft gives a vote, as far as they were asked.
func (v view) votingAgents() []ObservedAgent {
	return each(v.voters(), func(addr netip.AddrPort) ObservedAgent { agent, _ := v.serverAt(addr); return agent })
}

func quorum(voters int) int { return voters/2 + 1 }

// failureTolerance is how many more voters may fail. It is negative if no write can be committed.
func (v view) failureTolerance() int {
	return len(v.voters()) - len(v.votersNotFollowing()) - quorum(len(v.voters()))
}

// isNotFollowing is true of a server that cannot take part in a write. One passes writes on only to a leader that it has among its members.
func (v view) isNotFollowing(a ObservedAgent) bool {
	leader, _ := v.serverAt(v.leader)
	stalled := a.Raft != nil && a.Earlier != nil && leader.Earlier != nil && a.Raft.LastIndex == a.Earlier.LastIndex && a.Raft.LastIndex < leader.Earlier.LastIndex
	return a.leader() != v.leader || a.Reach == Answers && !a.knows(leader) || stalled
}

// votersNotFollowing are the voters that are known to add nothing to a quorum.
func (v view) votersNotFollowing() []ObservedAgent {
	return where(v.votingAgents(), func(a ObservedAgent) bool { return v.isNotFollowing(a) && !v.hasUnknownRaft(a) })
}

// CurrentVotes drops a raft configuration that is not the one that the servers report.
func (c Cluster) CurrentVotes() ([]consulapi.RaftServer, string) {
	peers := each(newView(c).peers(), netip.AddrPort.String)
	listed := each(c.Votes, func(s consulapi.RaftServer) string { return s.Address })
	slices.Sort(peers)
	if slices.Sort(listed); c.Votes != nil && (len(peers) == 0 || !slices.Equal(peers, listed)) {
		return nil, "this agent's list of them is not the leader's"
	}
	return c.Votes, c.NoVotes
}
