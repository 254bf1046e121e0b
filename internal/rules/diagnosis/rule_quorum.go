package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// lostQuorum is for a cluster that once had a leader, and has too few of its voters left.
func lostQuorum(v view) []Conclusion {
	if !v.surelyLeaderless() || len(v.sides) == 0 {
		return nil
	}
	holders, voters := v.sides[0], v.voters()
	// Consul finds a voter that has moved by its ID.
	gone := where(voters, func(addr netip.AddrPort) bool {
		return !slices.ContainsFunc(holders, func(a ObservedAgent) bool { return a.RaftAddr == addr || a.ID != "" && a.ID == v.idAt(addr) })
	})
	slices.SortFunc(gone, netip.AddrPort.Compare)
	// Without the IDs, a server that raft does not list may have moved, or have been removed.
	unlisted := where(holders, func(a ObservedAgent) bool { return v.Votes == nil && !slices.Contains(v.peers(), a.RaftAddr) })
	present := len(voters) - len(gone)
	lacking := quorum(len(voters)) - present
	if lacking > 0 && lacking <= len(unlisted) && !v.isSelf(holders[0]) {
		return conclude(finding.Fail(finding.NoLeader, "Only the log of "+holders[0].name()+" tells whether "+names(unlisted)+" used to be there.",
			"there is no leader, and raft waits for votes from %s", addresses(gone)), v.beside(holders[0], askThere))
	}
	if lacking -= len(unlisted); lacking <= 0 {
		return nil
	}
	missing := each(gone, func(addr netip.AddrPort) ObservedAgent { agent, _ := v.serverAt(addr); return agent })
	stopped := where(missing, func(a ObservedAgent) bool { return !a.isEmpty() })
	// An empty server would vote for any log, so those with data come first.
	withData := v.bringBack(stopped)
	if empty := where(v.servers, ObservedAgent.isEmpty); len(empty) >= lacking {
		if len(missing)-len(stopped) >= lacking {
			withData = append(withData, askAgain(60)...) // at the old addresses they usually elect the one with the data
		}
		return v.recoverNewest(fmt.Sprintf("raft waits for votes from %s, where its servers no longer are; %s %s the data (last index %d), and %s %s none",
			addresses(gone), names(slices.SortedFunc(slices.Values(holders), byName)), byCount(len(holders), "holds", "hold"), holders[0].Raft.LastIndex, names(empty), byCount(len(empty), "has", "have")), withData)
	}
	return conclude(
		finding.Fail(finding.TooFewServers, "Start them with their data. Only if that is lost for good, start empty servers in their place, and run doctor again for the recovery.",
			"an election needs %d of the %d voters, and only %d can be reached: nothing answers for %s", quorum(len(voters)), len(voters), present, labels(stopped)).About(subject(stopped)),
		withData, v.on(stopped, "start the agent empty, if its data is lost for good."))
}

func (v view) idAt(raftAddr netip.AddrPort) string {
	for _, server := range v.Votes {
		if server.Address == raftAddr.String() {
			return server.ID
		}
	}
	return ""
}
