package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

const leadershipHint = "The servers' logs give the cause, after \"failed to establish leadership\" or \"failed to commit logs\". A bad entry in config_entries.bootstrap does this, and so does a full disk."

// changingLeader compares the two looks. Each leader adds an entry of a new term.
func changingLeader(v view) []Conclusion {
	var terms uint64
	changed := false
	for _, a := range where(v.servers, func(a ObservedAgent) bool { return a.Raft != nil && a.Earlier != nil }) {
		if a.Earlier.Leader.IsValid() && a.Earlier.Leader != a.Raft.Leader {
			changed = true
		}
		if a.Earlier.HadLeader && a.Earlier.LastTerm > 0 {
			terms = max(terms, a.Raft.LastTerm-min(a.Earlier.LastTerm, a.Raft.LastTerm))
		}
	}
	switch {
	case terms > 1:
		return conclude(finding.Fail(finding.LeaderUnsteady, leadershipHint, "leadership is won and given up again and again: %d times while doctor looked", terms), askAgain(15))
	case changed || terms > 0:
		return conclude(finding.Fail(finding.LeaderUnsteady, "One election is no fault. If this lasts: "+leadershipHint, "the leader changed while doctor looked"), askAgain(15))
	}
	return nil
}

// failingReads finds agents that name the leader, and get nothing done through it.
func failingReads(v view) []Conclusion {
	failing := where(v.Agents, func(a ObservedAgent) bool {
		return a.NoRead != nil && (a.leader() == v.leader || v.isSelf(a) && a.Raft == nil)
	})
	leader, _ := v.serverAt(v.leader)
	switch {
	case len(failing) == 0 || len(v.peers()) > 0 && v.failureTolerance() < 0:
		return nil
	case leader.NoRead != nil || leader.Raft == nil:
		return conclude(finding.Fail(finding.LeaderUnsteady, leadershipHint, "%s is named as the leader, but serves no consistent read: %v", leader.name(), failing[0].NoRead), askAgain(15))
	}
	return conclude(finding.Fail(finding.RPCBlocked, fmt.Sprintf("If this lasts, allow TCP port %d from there to the leader, or read that agent's log.", v.leader.Port()),
		"%s cannot pass requests to the leader, %s: %v", labels(failing), leader.label(), failing[0].NoRead).About(subject(failing)), askAgain(30), v.on(failing, rollOver))
}

// noLeader is what remains when no cause was found.
func noLeader(v view) []Conclusion {
	unknown := v.withUnknownRaft()
	// Those that gossip and only keep doctor off their RPC port are not at fault.
	closed := where(unknown, func(a ObservedAgent) bool { return a.Reach == Answers && a.TLS.Refused != nil })
	var down string
	if gone := where(v.Agents, func(a ObservedAgent) bool { return a.Server && a.isDown() }); len(gone) > 0 {
		down = "; nothing answers for " + labels(gone)
	}
	switch {
	case v.leader.IsValid():
		return nil
	case len(unknown) == 0:
		return conclude(finding.Fail(finding.NoLeader, "An election takes a few seconds. If this lasts, check that the servers reach each other's RPC port and have room on their disks, and read their logs.",
			"no agent that answers knows a leader, and the cause is not known"), askAgain(15))
	case len(closed) == len(unknown) && v.Local.NoAPI != nil:
		return conclude(finding.Fail(finding.LeaderUnknown, "Set CONSUL_HTTP_ADDR, and for HTTPS CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY, or run doctor beside a server.",
			"could not check whether there is a leader: the servers want a certificate that this agent has only in memory, and its HTTP API says: %v%s", v.Local.NoAPI, down))
	case len(closed) == len(unknown):
		return conclude(finding.Fail(finding.NoLeader, "The servers tell more only to a certificate, which this agent has only in memory. Do not recover the cluster from here.",
			"there is no leader; %s of %d expected %s%s", counted(len(closed), "server"), v.expect, byCount(len(closed), "runs", "run"), down), v.beside(closed[0], askThere))
	}
	unknown = without(unknown, func(a ObservedAgent) bool { return a.Reach == Answers && a.TLS.Refused != nil })
	hint := "Look at " + names(unknown) + ", which could not be asked. Do not recover the cluster while they may hold data."
	if slices.ContainsFunc(unknown, func(a ObservedAgent) bool { return a.Reach != Unreachable }) {
		return conclude(finding.Fail(finding.NoLeader, hint, "no agent that answers knows a leader, and the cause is not known"))
	}
	return conclude(finding.Fail(finding.NoLeader, hint, "there is no leader; %s cannot be reached, and gossip has yet to find out whether that is for good", labels(unknown)),
		askAgain(30), v.bringBack(unknown))
}
