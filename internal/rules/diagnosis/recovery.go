package diagnosis

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

func stalePeers(cause string) finding.Finding {
	return finding.Fail(finding.RaftStalePeers,
		"No election can succeed until raft is given a new list of servers, in peers.json.", "%s", cause)
}

// adviseRecovery advises a peers.json for one server alone. Consul refuses that file on an empty server,
// and the leader adds all the others by itself. The voters that are away get their chance first.
func (v view) adviseRecovery(f finding.Finding, away []ObservedAgent, wait []action) []Conclusion {
	f = f.About(subject(v.sides[0]))
	// A follower goes on naming a leader that has died, but only for a few seconds.
	if slices.ContainsFunc(v.servers, func(a ObservedAgent) bool { return a.leader().IsValid() }) {
		return conclude(f, bringBack(away), confirm(15))
	}
	firstSteps := slices.Concat(bringBack(away), wait)

	logs := v.divergedLogs()
	kept, chosen := v.chosen(logs)
	switch {
	case len(logs) == 1:
		kept = logs[0]
	case !chosen:
		f.Hint += " The logs that are left have diverged, so each may hold writes that the other lacks."
		return v.letOperatorChoose(f, logs, describeLog, firstSteps)
	}
	survivor := v.bestToRecover(kept)

	id, err := uuid.Parse(survivor.ID)
	if err != nil || id.String() != survivor.ID {
		f.Hint = "A server's node ID is not a UUID, so no peers.json can be given. " +
			"Follow Consul's guide to outage recovery."
		return conclude(f, firstSteps)
	}

	peers := peersJSON(survivor)
	writePeers := func(sh shell) string {
		return finding.ShellWords("echo", peers) + " > " + sh.path("raft/peers.json")
	}
	loss := warnOfRecovery(survivor, away)
	stopRivals, startRivals := v.keepRivalsOut(survivor)
	conclusions := conclude(f,
		firstSteps,
		loss,
		stopRivals,
		do(Recover, "write the recovery file.", writePeers).on(survivor),
		restart.on(survivor),
		awaitLeader.on(survivor),
		startRivals)
	conclusions[0].recovery = &Recovery{
		PeersJSON:  peers,
		Server:     survivor.label(),
		Loss:       loss[0].Text,
		HarmsLocal: v.self.hasData() && !v.isSelf(survivor),
	}
	return conclusions
}

// bestToRecover takes the newest log, and of equal ones a voter's. Failed elections have raised
// the voters' terms. A non-voter has missed them, so they would keep deposing it.
func (v view) bestToRecover(holders []ObservedAgent) ObservedAgent {
	isAsGood := func(a ObservedAgent) bool { return newestFirst(a, holders[0]) == 0 && v.isVoter(a.RaftAddr) }
	return holders[max(0, slices.IndexFunc(holders, isAsGood))]
}

// keepRivalsOut stops the servers that the empty ones could elect beside the survivor, until those follow it.
func (v view) keepRivalsOut(survivor ObservedAgent) (before, after []action) {
	rivals := where(v.sides[0], func(a ObservedAgent) bool {
		votes := where(v.servers, func(voter ObservedAgent) bool {
			return !voter.is(survivor) && voter.hasRaftStatus() && newestFirst(a, voter) <= 0 && v.mayBeAmong(a.Raft.Peers, voter)
		})
		stands := slices.ContainsFunc(votes, a.is)
		return stands && slices.ContainsFunc(votes, ObservedAgent.isEmpty) && len(votes) >= quorum(len(a.Raft.Peers))
	})
	if len(rivals) == 0 {
		return nil, nil
	}
	return stopRival.on(rivals...), slices.Concat(awaitLeader.on(where(v.servers, ObservedAgent.isEmpty)...), start.on(rivals...))
}

// mayBeAmong reports whether raft could reach the server as one of the peers: by its address, or by its ID.
func (v view) mayBeAmong(peers []netip.AddrPort, a ObservedAgent) bool {
	return slices.ContainsFunc(peers, func(addr netip.AddrPort) bool {
		id := v.idAt(addr)
		mayHaveMoved := id == "" && !v.serverAt(addr).hasRaftStatus()
		return addr == a.RaftAddr || a.ID != "" && (id == a.ID || mayHaveMoved)
	})
}

// divergedLogs groups the servers, newest log first. A log that is older and yet longer starts a new group.
// A leader that was elected with an empty server's vote can have a newer term, yet lack acknowledged writes.
func (v view) divergedLogs() [][]ObservedAgent {
	var logs [][]ObservedAgent
	var longest uint64
	for i, a := range v.sides[0] {
		if i == 0 || a.Raft.LastIndex > longest {
			logs = append(logs, []ObservedAgent{a})
			longest = a.Raft.LastIndex
		} else {
			logs[len(logs)-1] = append(logs[len(logs)-1], a)
		}
	}
	return logs
}

func describeLog(holders []ObservedAgent) string {
	a := holders[0]
	return fmt.Sprintf("%s (term %d, last index %d)", a.name(), a.Raft.LastTerm, a.Raft.LastIndex)
}

// peersJSON returns a raft configuration in which the survivor is the only voter.
func peersJSON(survivor ObservedAgent) string {
	type peer struct {
		ID       string `json:"id"`
		Address  string `json:"address"`
		NonVoter bool   `json:"non_voter"`
	}
	peers, _ := json.Marshal([]peer{{ID: survivor.ID, Address: survivor.RaftAddr.String()}}) // strings always encode
	return string(peers)
}

func warnOfRecovery(survivor ObservedAgent, away []ObservedAgent) []action {
	behind := "has heard from no leader since it started, so it lacks all that was written since it last ran"
	if survivor.Raft.HadLeader {
		behind = fmt.Sprintf("last heard from a leader %v ago, and lacks all that was written since",
			survivor.Raft.SinceLeader.Round(time.Second))
	}
	if len(away) == 0 {
		return warnOfLoss("Recovery loses any write that only other servers had: %s %s.", survivor.name(), behind)
	}
	return warnOfLoss("Go on only if %s can never come back. What %s is unknown, and recovery loses it: %s %s.",
		names(away), byCount(len(away), "only that server had", "only those servers had"), survivor.name(), behind)
}
