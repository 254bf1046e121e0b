package diagnosis

import (
	"fmt"
	"slices"
	"strings"
)

// deadlock is for servers that all answer, and disagree on who votes. A leader that leaves
// while a voter is down ends so: it has the newest log, and no longer stands for election.
func deadlock(v view) []Conclusion {
	if !v.surelyLeaderless() || len(v.sides) != 1 {
		return nil
	}
	servers := v.sides[0]
	newest := servers[0]
	hasOtherPeers := func(a ObservedAgent) bool { return !slices.Equal(a.Raft.Peers, newest.Raft.Peers) }
	if !slices.ContainsFunc(servers, hasOtherPeers) || slices.ContainsFunc(servers, v.mayWin) {
		return nil
	}

	configurations := each(servers, func(a ObservedAgent) string {
		return fmt.Sprintf("%s (term %d, last index %d) counts %s",
			a.name(), a.Raft.LastTerm, a.Raft.LastIndex, addresses(a.Raft.Peers))
	})
	cause := "no server can win an election, since they disagree on who votes: " + strings.Join(configurations, "; ")

	// The wait is for older Consul, where a leader that was removed stands for election once more.
	return v.adviseRecovery(stalePeers(cause), nil, confirm(15))
}

// mayWin is false only if the candidate surely cannot be elected. A server refuses its vote to
// an older log, and in newer versions of raft to a candidate that is not in its configuration.
func (v view) mayWin(candidate ObservedAgent) bool {
	peers := candidate.Raft.Peers
	votes := 0
	for _, voter := range each(peers, v.serverAt) {
		switch {
		case voter.Raft == nil:
			return true
		case voter.isEmpty():
			votes++
		case newestFirst(candidate, voter) <= 0 && slices.Contains(voter.Raft.Peers, candidate.RaftAddr):
			votes++
		}
	}
	return slices.Contains(peers, candidate.RaftAddr) && votes >= quorum(len(peers))
}
