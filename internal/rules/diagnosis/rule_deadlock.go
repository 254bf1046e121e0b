package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// deadlock is for servers that all answer, and disagree on who votes. A leader that leaves
// while a voter is down ends so: it has the newest log, and no longer stands for election.
func deadlock(v view) []Conclusion {
	if !v.surelyLeaderless() || len(v.sides) != 1 {
		return nil
	}
	holders, newest := v.sides[0], v.sides[0][0]
	differs := func(a ObservedAgent) bool { return !slices.Equal(a.Raft.Peers, newest.Raft.Peers) }
	if !slices.ContainsFunc(holders, differs) || slices.ContainsFunc(holders, v.mayWin) {
		return nil
	}
	cause := "no server can win an election, since they disagree on who votes: " + strings.Join(each(holders, func(a ObservedAgent) string {
		return fmt.Sprintf("%s (term %d, last index %d) counts %s", a.name(), a.Raft.LastTerm, a.Raft.LastIndex, addresses(a.Raft.Peers))
	}), "; ")
	// With an empty server's vote, a newer term can lack acknowledged writes.
	if longer := where(holders, func(a ObservedAgent) bool { return a.Raft.LastIndex > newest.Raft.LastIndex }); len(longer) > 0 {
		hint := fmt.Sprintf("%s has the newest log and %s a longer one, so each may hold writes that the other lacks. Keep a copy of both, choose one, and follow Consul's guide to outage recovery there.", newest.name(), names(longer))
		return conclude(finding.Fail(finding.NoLeader, hint, "%s", cause).About(subject(holders)), v.copyLogs(holders...), askAgain(30))
	}
	// The wait is for older Consul, where a removed leader stands once more.
	return v.recoverNewest(cause, askAgain(15))
}

// mayWin is true in any doubt. Raft refuses its vote to an older log, and newer versions to a server that the voter does not list.
func (v view) mayWin(candidate ObservedAgent) bool {
	peers := candidate.Raft.Peers
	voters := each(peers, func(addr netip.AddrPort) ObservedAgent { voter, _ := v.serverAt(addr); return voter })
	if slices.ContainsFunc(voters, func(a ObservedAgent) bool { return a.Raft == nil }) {
		return true
	}
	granting := where(voters, func(a ObservedAgent) bool {
		return a.isEmpty() || newestFirst(candidate, a) <= 0 && slices.Contains(a.Raft.Peers, candidate.RaftAddr)
	})
	return slices.Contains(peers, candidate.RaftAddr) && len(granting) >= quorum(len(peers))
}
