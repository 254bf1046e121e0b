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
		return conclude(f, askThere.on(newest))
	}
	votesShort -= len(unlisted)

	// An empty server would vote for any log, so the servers that may have data are brought back first.
	stopped := without(each(gone, v.serverAt), ObservedAgent.isEmpty)

	empty := where(v.servers, ObservedAgent.isEmpty)
	// A replacement may have been sent the log before the leader went, and no vote.
	awaitingVote := where(withData, func(a ObservedAgent) bool {
		return !a.Replica && slices.Contains(v.peers(), a.RaftAddr) && !v.isVoter(a.RaftAddr)
	})
	if len(empty)+len(awaitingVote) < votesShort {
		f := finding.Fail(finding.TooFewServers,
			"Start them with their data. "+
				"Only if that is lost for good, start empty servers in their place, "+
				"and run doctor again for the recovery.",
			"an election needs %d of the %d voters, and only %d can be reached: nothing answers for %s",
			quorum(len(voters)), len(voters), present, labels(stopped))
		startEmpty := do(StartEmpty, "if its data is lost for good, start the agent empty. "+
			"consul-init may hold it back, and doctor then gives the recovery.")
		return conclude(f.About(subject(stopped)), bringBack(stopped), startEmpty.on(stopped...))
	}

	// Empty servers at the voters' old addresses usually elect the one with the data, given time.
	emptyAtOldAddresses := len(gone) - len(stopped)
	var wait []action
	if emptyAtOldAddresses >= votesShort {
		if withData[0].hasOnlyBootstrapped() {
			return nil
		}
		wait = confirm(60)
	}
	cause := fmt.Sprintf("raft waits for votes from %s, where its servers no longer are; "+
		"%s %s the data (last index %d)",
		addresses(gone),
		names(sortedByName(withData)), byCount(len(withData), "holds", "hold"), withData[0].Raft.LastIndex)
	if len(empty) > 0 {
		cause += fmt.Sprintf(", and %s %s none", names(empty), byCount(len(empty), "has", "have"))
	}
	return v.adviseRecovery(stalePeers(cause), stopped, wait)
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

// idAt returns the ID of the voter at an address, if the raft configuration or a waiting server tells it.
func (v view) idAt(raftAddr netip.AddrPort) string {
	for _, server := range v.RaftConfig {
		if server.Address == raftAddr.String() {
			return server.ID
		}
	}
	for _, a := range v.servers {
		for _, voter := range a.Voters {
			if voter.Addr == raftAddr {
				return voter.ID
			}
		}
	}
	return ""
}
