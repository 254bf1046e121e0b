package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Migration says why a server of another version may never get its vote.
const Migration = "in Consul Enterprise an upgrade migration holds new servers back until they are as many as " +
	"the old voters"

// voterHealth sorts the servers of a cluster with a leader by what they add to its quorum.
type voterHealth struct {
	leader ObservedAgent
	voters []ObservedAgent
	// notFollowing are the voters that are known to add nothing, and unknown those that could not be asked.
	notFollowing, unknown []ObservedAgent
	// replaced are those of notFollowing that no member list names. Without cleanup_dead_servers,
	// raft keeps a server whose name has passed to its replacement.
	replaced []ObservedAgent
	// awaitingVote are the servers that are meant to vote, and do not yet.
	awaitingVote []ObservedAgent
	// missing is how many more servers bootstrap_expect asks for than vote or await their vote.
	missing int
	// tolerance is how many more voters may fail.
	tolerance int
}

func (v view) voterHealth() voterHealth {
	voters := v.votingAgents()
	awaitingVote := where(v.servers, func(a ObservedAgent) bool { return !a.Replica && !v.isVoter(a.RaftAddr) })
	notFollowing := v.votersNotFollowing()
	return voterHealth{
		leader:       v.serverAt(v.leader),
		voters:       voters,
		notFollowing: notFollowing,
		replaced:     where(notFollowing, func(a ObservedAgent) bool { return a.Name == "" && !a.hasRaftStatus() }),
		unknown:      where(voters, v.mayFollowUnseen),
		awaitingVote: awaitingVote,
		missing:      v.expect - len(voters) - len(awaitingVote),
		tolerance:    v.failureTolerance(),
	}
}

// needsMoreServers is true if servers are missing, and no voter may fail without them.
func (h voterHealth) needsMoreServers() bool { return h.missing > 0 && h.tolerance <= 0 }

// serversToStart makes up for a replaced voter too, since nobody can start that one.
func (h voterHealth) serversToStart() int {
	switch {
	case len(h.replaced) > 0 && h.tolerance >= 0:
		return h.missing + len(h.replaced)
	case h.needsMoreServers():
		return h.missing
	}
	return 0
}

// faultTolerance says how many more servers a cluster with a leader may lose.
func faultTolerance(v view) []Conclusion {
	h := v.voterHealth()
	if len(v.peers()) == 0 {
		return conclude(finding.Unchecked(
			"how many servers may fail: this agent knows a leader, %s, and nothing else of raft", h.leader.name()))
	}
	state := fmt.Sprintf("%s leads %s, among %s",
		h.leader.name(), finding.Counted(len(h.voters), "voter"), finding.Counted(v.self.LiveMembers, "live member"))

	// A leader that has lost its quorum steps down only after a moment.
	unreachable := where(h.unknown, ObservedAgent.isUnreachable)
	if len(unreachable) > max(h.tolerance, 0) {
		f := finding.Fail(finding.NoFaultTolerance, "Stop no other server now.",
			"%s cannot be reached, and the others are no quorum; %s", labels(unreachable), state)
		return conclude(f.About(subject(unreachable)), confirm(30), bringBack(unreachable))
	}

	if faults := v.describeVoterFaults(h); len(faults) > 0 {
		f := v.judgeVoterFaults(h, list(faults), state)
		atFault := slices.Concat(h.notFollowing, h.awaitingVote)
		return conclude(f.About(subject(atFault)), v.restoreVoters(h))
	}

	switch {
	case len(h.unknown) > 0:
		return conclude(finding.OK(
			"%s; how many may fail is not known, because %s could not be asked", state, names(h.unknown)))
	case h.tolerance == 0 && len(h.voters) > 1:
		return conclude(finding.Warn(finding.NoFaultTolerance, "Run three servers, so that one may fail.",
			"%s; the loss of either stops the cluster", state))
	case v.RaftConfig == nil:
		return conclude(finding.OK("%s; %d may fail, if all of them do vote", state, h.tolerance))
	}
	return conclude(finding.OK("%s; %d may fail", state, h.tolerance))
}

func (v view) describeVoterFaults(h voterHealth) []string {
	var faults []string
	if servers := h.notFollowing; len(servers) > 0 {
		faults = append(faults, labels(servers)+byCount(len(servers), " does", " do")+" not follow the leader's log")
	}
	if servers := h.awaitingVote; len(servers) > 0 {
		fault := labels(servers) + byCount(len(servers), " does", " do") + " not vote yet"
		version := servers[0].Version
		if h.leader.Version != "" && version != h.leader.Version {
			fault += fmt.Sprintf(" (it runs %s and the leader %s, and %s)",
				sanitized(version), sanitized(h.leader.Version), Migration)
		}
		faults = append(faults, fault)
	}
	if h.needsMoreServers() {
		fault := fmt.Sprintf("raft has %s, where %d are expected", finding.Counted(len(h.voters), "voter"), v.expect)
		faults = append(faults, fault+v.clientsInServersPlace(h.missing))
	}
	return faults
}

// judgeVoterFaults weighs the faults by how many more voters may fail.
func (v view) judgeVoterFaults(h voterHealth, faults, state string) finding.Finding {
	switch {
	case h.tolerance < 0:
		return finding.Fail(finding.NoFaultTolerance, "Stop no other server now. A full disk does this too.",
			"%s, so no write can be committed; %s", faults, state)
	case h.tolerance == 0:
		return finding.Fail(finding.NoFaultTolerance, "Stop no other server now.",
			"%s, so the loss of one more server stops the cluster; %s", faults, state)
	}

	// The cluster has a quorum, but a server that runs and does not follow fails the writes that are sent to it.
	refusesWrites := slices.ContainsFunc(where(v.servers, ObservedAgent.hasRaftStatus), v.isNotFollowing)
	hint := fmt.Sprintf("%d more may fail.", max(0, h.tolerance-len(h.unknown)))
	return finding.Warn(finding.ServerNotVoting, hint, "%s; %s", faults, state).FatalIf(refusesWrites)
}

func (v view) restoreVoters(h voterHealth) []action {
	away := without(h.notFollowing, ObservedAgent.hasRaftStatus)
	fix := slices.Concat(
		do(Start, "start the agent, or mend the network to it if it runs.").on(away...),
		v.dropReplacedVoters(h),
		awaitVote.on(h.awaitingVote...))

	if toStart := h.serversToStart(); toStart > 0 {
		fix = append(fix, v.makeUpFor(toStart)...)
	}
	if running := where(h.notFollowing, ObservedAgent.hasRaftStatus); len(running) > 0 {
		const text = "run doctor there. " +
			"If it says the same, read the agent's log, and see that the leader reaches its RPC port."
		fix = slices.Concat(fix, confirm(30), do(Ask, text).on(running...))
	}
	return fix
}

// makeUpFor adds servers. Autopilot also drops one that is only cut off, so the network comes first.
func (v view) makeUpFor(missing int) []action {
	cutOff := where(v.Agents, func(a ObservedAgent) bool {
		return a.isUnreachable() && a.mayBeServer() && !v.isVoter(a.RaftAddr)
	})
	return slices.Concat(mendNetwork.on(cutOff...), addServers(missing))
}

// dropReplacedVoters takes their votes only once the cluster has all its servers without them.
func (v view) dropReplacedVoters(h voterHealth) []action {
	if len(h.replaced) == 0 || len(h.voters)-len(h.notFollowing) < v.expect {
		return nil
	}

	fix := confirm(30)
	for _, a := range h.replaced {
		text := "take the vote from " + a.label() + ", if another server has replaced it."
		removePeer := consul("operator", "raft", "remove-peer", "-address="+a.RaftAddr.String())
		fix = append(fix, do(Command, text, removePeer).withToken().on(v.self)...)
	}
	return fix
}
