package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Migration says why a server of another version may never get its vote.
const Migration = "in Consul Enterprise an upgrade migration holds new servers back until they are as many as the old voters"

// spare is how many more voters may fail. It is negative if no write can be committed.
func (v view) spare() int { return len(v.voters()) - len(v.lacking()) - quorum(len(v.voters())) }

// votingAgents are those that raft gives a vote, as far as they were asked.
func (v view) votingAgents() []ObservedAgent {
	return each(v.voters(), func(addr netip.AddrPort) ObservedAgent { agent, _ := v.at(addr); return agent })
}

func (v view) isUnknown(a ObservedAgent) bool {
	return slices.ContainsFunc(v.unknown(), func(other ObservedAgent) bool { return other.Addr == a.Addr })
}

// strays is true of a server that cannot take part in a write. One passes writes on only to a leader that it has among its members.
func (v view) strays(a ObservedAgent) bool {
	leader, _ := v.at(v.leader)
	stalled := a.Raft != nil && a.Earlier != nil && leader.Earlier != nil && a.Raft.LastIndex == a.Earlier.LastIndex && a.Raft.LastIndex < leader.Earlier.LastIndex
	return a.leader() != v.leader || a.Reach == Answers && !a.knows(leader) || stalled
}

// lacking are the voters that are known to add nothing to a quorum.
func (v view) lacking() []ObservedAgent {
	return where(v.votingAgents(), func(a ObservedAgent) bool { return v.strays(a) && !v.isUnknown(a) })
}

// faultTolerance says how many more servers a cluster with a leader may lose.
func faultTolerance(v view) []Conclusion {
	leader, _ := v.at(v.leader)
	if len(v.peers()) == 0 {
		return found(finding.Unchecked("how many servers may fail: this agent knows a leader, %s, and nothing else of raft", leader.name()))
	}
	voters, down := v.votingAgents(), v.lacking()
	unsure := where(voters, v.isUnknown)
	waiting := where(v.servers, func(a ObservedAgent) bool { return !a.Replica && !v.votes(a.RaftAddr) })
	spare := v.spare()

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
		faults = append(faults, labels(down)+agree(len(down), " does", " do")+" not follow the leader's log")
	}
	if len(waiting) > 0 {
		faults = append(faults, labels(waiting)+agree(len(waiting), " does", " do")+" not vote yet")
		if version := waiting[0].Version; version != leader.Version && leader.Version != "" {
			faults[len(faults)-1] += fmt.Sprintf(" (it runs %s and the leader %s, and %s)", shown(version), shown(leader.Version), Migration)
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
	refusesWrites := slices.ContainsFunc(v.servers, func(a ObservedAgent) bool { return a.Raft != nil && v.strays(a) })

	about := subject(append(down, waiting...))
	state := fmt.Sprintf("%s leads %s, among %s", leader.name(), counted(len(voters), "voter"), counted(v.self.LiveMembers, "live member"))
	switch unreached := where(unsure, func(a ObservedAgent) bool { return a.Reach == Unreachable }); {
	case len(unreached) > max(spare, 0): // a leader steps down only after a moment
		return found(finding.Fail(finding.NoFaultTolerance, "Stop no other server now.", "%s cannot be reached, and the others are no quorum; %s", labels(unreached), state).About(subject(unreached)),
			askAgain(30), v.bringBack(unreached))
	case len(faults) > 0 && spare < 0:
		return found(finding.Fail(finding.NoFaultTolerance, "Stop no other server now. A full disk does this too.", "%s, so no write can be committed; %s", list(faults), state).About(about), fix)
	case len(faults) > 0 && spare == 0:
		return found(finding.Fail(finding.NoFaultTolerance, "Stop no other server now.", "%s, so the loss of one more server stops the cluster; %s", list(faults), state).About(about), fix)
	case len(faults) > 0:
		return found(finding.Warn(finding.ServerNotVoting, fmt.Sprintf("%d more may fail.", max(0, spare-len(unsure))), "%s; %s", list(faults), state).About(about).FatalIf(refusesWrites), fix)
	case len(unsure) > 0:
		return found(finding.OK("%s; how many may fail is not known, because %s could not be asked", state, names(unsure)))
	case spare == 0 && len(voters) > 1:
		return found(finding.Warn(finding.NoFaultTolerance, "Run three servers, so that one may fail.", "%s; the loss of either stops the cluster", state))
	case v.Votes == nil:
		return found(finding.OK("%s; %d may fail, if all of them do vote", state, spare))
	}
	return found(finding.OK("%s; %d may fail", state, spare))
}
