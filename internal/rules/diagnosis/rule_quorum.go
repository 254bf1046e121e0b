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
	withData := v.sides[0]
	voters := v.voters()
	gone := v.votersNotAmong(withData)
	present := len(voters) - len(gone)
	votesShort := quorum(len(voters)) - present
	if votesShort <= 0 {
		return nil
	}

	// Without the voters' IDs, a server that raft does not list may be a voter that has moved, or one that was removed.
	unlisted := where(withData, func(a ObservedAgent) bool {
		return v.RaftConfig == nil && !slices.Contains(v.peers(), a.RaftAddr)
	})
	if votesShort <= len(unlisted) {
		newest := withData[0]
		if v.isSelf(newest) {
			return nil
		}
		hint := "Only the log of " + newest.name() + " tells whether " + names(unlisted) + " used to be there."
		f := finding.Fail(finding.NoLeader, hint,
			"there is no leader, and raft waits for votes from %s", addresses(gone))
		return conclude(f, v.beside(newest, askThere))
	}
	votesShort -= len(unlisted)

	// An empty server would vote for any log, so the servers that may have data are brought back first.
	stopped := without(each(gone, v.serverAt), ObservedAgent.isEmpty)
	firstSteps := v.bringBack(stopped)

	empty := where(v.servers, ObservedAgent.isEmpty)
	if len(empty) < votesShort {
		f := finding.Fail(finding.TooFewServers,
			"Start them with their data. "+
				"Only if that is lost for good, start empty servers in their place, "+
				"and run doctor again for the recovery.",
			"an election needs %d of the %d voters, and only %d can be reached: nothing answers for %s",
			quorum(len(voters)), len(voters), present, labels(stopped))
		return conclude(f.About(subject(stopped)), firstSteps,
			v.on(stopped, "start the agent empty, if its data is lost for good."))
	}

	// Empty servers at the voters' old addresses usually elect the one with the data, given time.
	emptyAtOldAddresses := len(gone) - len(stopped)
	if emptyAtOldAddresses >= votesShort {
		firstSteps = append(firstSteps, askAgain(60)...)
	}
	cause := fmt.Sprintf("raft waits for votes from %s, where its servers no longer are; "+
		"%s %s the data (last index %d), and %s %s none",
		addresses(gone),
		names(sortedByName(withData)), byCount(len(withData), "holds", "hold"), withData[0].Raft.LastIndex,
		names(empty), byCount(len(empty), "has", "have"))
	return v.recoverNewest(cause, firstSteps)
}

// votersNotAmong returns the sorted addresses of the voters that are none of the servers.
func (v view) votersNotAmong(servers []ObservedAgent) []netip.AddrPort {
	gone := without(v.voters(), func(addr netip.AddrPort) bool {
		return slices.ContainsFunc(servers, func(a ObservedAgent) bool {
			hasItsID := a.ID != "" && a.ID == v.idAt(addr) // Consul finds a voter that has moved by its ID
			return a.RaftAddr == addr || hasItsID
		})
	})
	slices.SortFunc(gone, netip.AddrPort.Compare)
	return gone
}

func (v view) idAt(raftAddr netip.AddrPort) string {
	for _, server := range v.RaftConfig {
		if server.Address == raftAddr.String() {
			return server.ID
		}
	}
	return ""
}
