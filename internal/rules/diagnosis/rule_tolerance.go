package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Migration says why a server of another version may never get its vote.
const Migration = "in Consul Enterprise an upgrade migration holds new servers back until they are as many as the old voters"

// faultTolerance says how many more servers a cluster with a leader may lose.
func faultTolerance(v view) []Conclusion {
	leader, _ := v.serverAt(v.leader)
	if len(v.peers()) == 0 {
		return conclude(finding.Unchecked("how many servers may fail: this agent knows a leader, %s, and nothing else of raft", leader.name()))
	}
	voters, down := v.votingAgents(), v.votersNotFollowing()
	unsure := where(voters, v.hasUnknownRaft)
	waiting := where(v.servers, func(a ObservedAgent) bool { return !a.Replica && !v.isVoter(a.RaftAddr) })
	spare := v.failureTolerance()

	var faults []string
	away := where(down, func(a ObservedAgent) bool { return a.Raft == nil })
	fix := append(v.copyAny(away), v.on(away, "start the agent, or mend the network to it if it runs.")...)
	// Without cleanup_dead_servers, raft keeps a server whose name has passed to its replacement.
	nameless := where(away, func(a ObservedAgent) bool { return a.Name == "" })
	if short := v.expect - len(voters) - len(waiting) + len(nameless); len(nameless) > 0 && short > 0 && spare > 0 {
		fix = append(fix, startMore(short)...)
	} else if len(nameless) > 0 && len(voters)-len(down) >= v.expect {
		fix = append(fix, askAgain(30)...)
		for _, a := range nameless {
			fix = append(fix, v.beside(v.self, v.withToken("take the vote from "+a.label()+", if another server has replaced it."),
				consul("operator", "raft", "remove-peer", "-address="+a.RaftAddr.String()))...)
		}
	}
	if len(down) > 0 {
		faults = append(faults, labels(down)+byCount(len(down), " does", " do")+" not follow the leader's log")
	}
	if len(waiting) > 0 {
		faults = append(faults, labels(waiting)+byCount(len(waiting), " does", " do")+" not vote yet")
		if version := waiting[0].Version; version != leader.Version && leader.Version != "" {
			faults[len(faults)-1] += fmt.Sprintf(" (it runs %s and the leader %s, and %s)", sanitized(version), sanitized(leader.Version), Migration)
		}
		fix = append(fix, v.awaitVote(waiting...)...)
	}
	if missing := v.expect - len(voters) - len(waiting); missing > 0 && spare <= 0 {
		faults = append(faults, fmt.Sprintf("raft has %s, where %d are expected", counted(len(voters), "voter"), v.expect)+v.clientsInServersPlace(missing))
		fix = append(fix, startMore(missing)...)
	}
	if running := where(down, func(a ObservedAgent) bool { return a.Raft != nil }); len(running) > 0 {
		fix = slices.Concat(fix, askAgain(30), v.on(running, askThere+" If it says the same, read the agent's log, and see that the leader reaches its RPC port."))
	}
	refusesWrites := slices.ContainsFunc(v.servers, func(a ObservedAgent) bool { return a.Raft != nil && v.isNotFollowing(a) })

	about := subject(append(down, waiting...))
	state := fmt.Sprintf("%s leads %s, among %s", leader.name(), counted(len(voters), "voter"), counted(v.self.LiveMembers, "live member"))
	switch unreached := where(unsure, func(a ObservedAgent) bool { return a.Reach == Unreachable }); {
	case len(unreached) > max(spare, 0): // a leader steps down only after a moment
		return conclude(finding.Fail(finding.NoFaultTolerance, "Stop no other server now.", "%s cannot be reached, and the others are no quorum; %s", labels(unreached), state).About(subject(unreached)),
			askAgain(30), v.bringBack(unreached))
	case len(faults) > 0 && spare < 0:
		return conclude(finding.Fail(finding.NoFaultTolerance, "Stop no other server now. A full disk does this too.", "%s, so no write can be committed; %s", list(faults), state).About(about), fix)
	case len(faults) > 0 && spare == 0:
		return conclude(finding.Fail(finding.NoFaultTolerance, "Stop no other server now.", "%s, so the loss of one more server stops the cluster; %s", list(faults), state).About(about), fix)
	case len(faults) > 0:
		return conclude(finding.Warn(finding.ServerNotVoting, fmt.Sprintf("%d more may fail.", max(0, spare-len(unsure))), "%s; %s", list(faults), state).About(about).FatalIf(refusesWrites), fix)
	case len(unsure) > 0:
		return conclude(finding.OK("%s; how many may fail is not known, because %s could not be asked", state, names(unsure)))
	case spare == 0 && len(voters) > 1:
		return conclude(finding.Warn(finding.NoFaultTolerance, "Run three servers, so that one may fail.", "%s; the loss of either stops the cluster", state))
	case v.Votes == nil:
		return conclude(finding.OK("%s; %d may fail, if all of them do vote", state, spare))
	}
	return conclude(finding.OK("%s; %d may fail", state, spare))
}
