package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

const leadershipHint = "The servers' logs give the cause, " +
	"after \"failed to establish leadership\" or \"failed to commit logs\". " +
	"A bad entry in config_entries.bootstrap does this, and so does a full disk."

// changingLeader compares each server's two raft statuses.
// Every new leader adds an entry of a new term, so the growth of the last term counts the elections in between.
func changingLeader(v view) []Conclusion {
	var elections uint64
	changed := false
	for _, a := range v.servers {
		if a.Raft == nil || a.Earlier == nil {
			continue
		}
		if a.Earlier.Leader.IsValid() && a.Earlier.Leader != a.Raft.Leader {
			changed = true
		}
		if a.Earlier.HadLeader && a.Earlier.LastTerm > 0 && a.Raft.LastTerm > a.Earlier.LastTerm {
			elections = max(elections, a.Raft.LastTerm-a.Earlier.LastTerm)
		}
	}

	switch {
	case elections > 1:
		f := finding.Fail(finding.LeaderUnsteady, leadershipHint,
			"leadership is won and given up again and again: %d times while doctor looked", elections)
		return conclude(f, confirm(15))
	case changed || elections > 0:
		f := finding.Fail(finding.LeaderUnsteady, "One election is no fault. If this lasts: "+leadershipHint,
			"the leader changed while doctor looked")
		return conclude(f, confirm(15))
	}
	return nil
}

// failingReads finds agents that name the leader, yet get no consistent read from it.
func failingReads(v view) []Conclusion {
	failing := where(v.Agents, func(a ObservedAgent) bool {
		isSelfWithoutRaft := v.isSelf(a) && a.Raft == nil
		shouldRead := a.leader() == v.leader || isSelfWithoutRaft
		return shouldRead && a.ReadErr != nil
	})
	lacksQuorum := len(v.peers()) > 0 && v.failureTolerance() < 0 // faultTolerance reports that
	if len(failing) == 0 || lacksQuorum {
		return nil
	}

	leader := v.serverAt(v.leader)
	if leader.ReadErr != nil || leader.Raft == nil {
		f := finding.Fail(finding.LeaderUnsteady, leadershipHint,
			"%s is named as the leader, but serves no consistent read: %v", leader.name(), failing[0].ReadErr)
		return conclude(f, confirm(15))
	}

	hint := fmt.Sprintf("If this lasts, allow TCP port %d from there to the leader, or read that agent's log.",
		v.leader.Port())
	f := finding.Fail(finding.RPCBlocked, hint,
		"%s cannot pass requests to the leader, %s: %v", labels(failing), leader.label(), failing[0].ReadErr)
	return conclude(f.About(subject(failing)), confirm(30), restart.on(failing...))
}

// noLeader reports a missing leader for which no earlier rule found the cause.
func noLeader(v view) []Conclusion {
	const causeUnknown = "no agent that answers knows a leader, and the cause is not known"
	if v.leader.IsValid() {
		return nil
	}

	unknown := v.withUnknownRaft()
	if len(unknown) == 0 {
		const hint = "An election takes a few seconds. " +
			"If this lasts, check that the servers reach each other's RPC port and have room on their disks, " +
			"and read their logs."
		return conclude(finding.Fail(finding.NoLeader, hint, causeUnknown), confirm(15))
	}

	// A server that gossips, and only refuses doctor for want of a certificate, is not at fault.
	suspects := without(unknown, func(a ObservedAgent) bool { return a.Reach == Answers && a.TLS.Refused != nil })
	if len(suspects) == 0 {
		return v.noLeaderBehindTLS(unknown)
	}

	hint := "Look at " + names(suspects) +
		", which could not be asked. Do not recover the cluster while they may hold data."
	if slices.ContainsFunc(suspects, func(a ObservedAgent) bool { return a.Reach != Unreachable }) {
		return conclude(finding.Fail(finding.NoLeader, hint, causeUnknown))
	}
	f := finding.Fail(finding.NoLeader, hint,
		"there is no leader; %s cannot be reached, and gossip has yet to find out whether that is for good",
		labels(suspects))
	return conclude(f, confirm(30), bringBack(suspects))
}

// noLeaderBehindTLS is for servers that give their raft status only to a certificate, which doctor lacks.
func (v view) noLeaderBehindTLS(refusing []ObservedAgent) []Conclusion {
	var downClause string
	down := where(v.Agents, func(a ObservedAgent) bool { return a.Server && a.isDown() })
	if len(down) > 0 {
		downClause = "; nothing answers for " + labels(down)
	}

	if v.Local.APIErr != nil {
		return conclude(finding.Fail(finding.LeaderUnknown,
			"Set CONSUL_HTTP_ADDR, and for HTTPS CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY, "+
				"or run doctor beside a server.",
			"could not check whether there is a leader: "+
				"the servers want a certificate that this agent has only in memory, and its HTTP API says: %v%s",
			v.Local.APIErr, downClause))
	}
	f := finding.Fail(finding.NoLeader,
		"The servers tell more only to a certificate, which this agent has only in memory. "+
			"Do not recover the cluster from here.",
		"there is no leader; %s of %d expected %s%s",
		finding.Counted(len(refusing), "server"), v.expect, byCount(len(refusing), "runs", "run"), downClause)
	return conclude(f, askThere.on(refusing[0]))
}
