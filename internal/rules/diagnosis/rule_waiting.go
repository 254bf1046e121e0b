package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/election"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// waitingServers explains the servers that consul-init holds back. It applies their own rule to what doctor sees.
func waitingServers(v view) []Conclusion {
	waiting := sortedByName(where(v.Agents, func(a ObservedAgent) bool { return a.waits() && a.Datacenter == v.datacenter }))
	if len(waiting) == 0 {
		return nil
	}

	var reasons []string
	var away, awaited []ObservedAgent
	var stuck []ObservedAgent
	for _, a := range waiting {
		decision := v.decisionOf(a)
		reasons = append(reasons, a.name()+" "+v.describeWait(a, decision))
		switch decision.Reason {
		case election.VotersAway:
			away = v.awayFor(decision)
		case election.NewestFirst, election.LeaderFirst, election.WouldBootstrap:
			awaited = []ObservedAgent{v.serverAt(decision.For.Addr)}
		case election.NoSafeElection:
			stuck = append(stuck, a)
		}
	}
	cause := "consul-init holds Consul back: " + strings.Join(reasons, "; ")

	if len(away) > 0 {
		return v.awaitVoters(cause, away)
	}
	if len(stuck) > 0 && v.surelyLeaderless() && len(v.sides) == 1 {
		return v.avoidUnsafeElection(cause, stuck[0])
	}
	// Beside an agent that runs, the other rules can tell why the wait does not end.
	f := finding.Warn(finding.ServerWaits, "That should end by itself. If it lasts, read its log.", "%s", cause)
	f = f.About(subject(waiting)).FatalIf(v.self.waits())
	return conclude(f, confirm(15), askThere.on(without(awaited, v.isSelf)...))
}

// awaitVoters is for a wait that has no end while some voters stay away.
func (v view) awaitVoters(cause string, away []ObservedAgent) []Conclusion {
	hint := fmt.Sprintf("What %s %s is unknown, and an empty server would vote for a log without it. ",
		names(away), byCount(len(away), "holds", "hold"))
	if !v.surelyLeaderless() || len(v.sides) != 1 {
		hint += "Do not recover the cluster while a server that may run could not be asked."
		return conclude(finding.Fail(finding.ServerWaits, hint, "%s", cause), bringBack(away), confirm(30))
	}
	hint += "Start what is away with its disk. Recover only if that is gone for good."
	return v.adviseRecovery(finding.Fail(finding.ServerWaits, hint, "%s", cause), away, nil)
}

// avoidUnsafeElection is for a server that waits because an older log could win among the voters that it remembers.
func (v view) avoidUnsafeElection(cause string, waiting ObservedAgent) []Conclusion {
	f := finding.Fail(finding.ServerWaits, "The servers' logs disagree on who votes, so an election could lose writes.", "%s", cause)
	decision := v.decisionOf(waiting)
	rival := v.serverAt(decision.Older.Addr)

	withoutRival := v
	withoutRival.servers = without(v.servers, rival.is)
	if rival.waits() || withoutRival.decisionOf(waiting).Holds() {
		return v.adviseRecovery(f, v.awayFor(decision), confirm(15))
	}
	return conclude(f.About(subject([]ObservedAgent{waiting})), confirm(15), stopRival.on(rival), awaitLeader.on(waiting), start.on(rival))
}

func (v view) awayFor(decision election.Decision) []ObservedAgent {
	return each(decision.Away, func(voter election.Voter) ObservedAgent { return v.serverAt(voter.Addr) })
}

func (v view) decisionOf(a ObservedAgent) election.Decision {
	if !a.hasRaftStatus() {
		return election.Decision{}
	}
	others := where(v.servers, func(other ObservedAgent) bool { return other.hasRaftStatus() && !other.is(a) })
	return election.Decide(election.View{
		Self:   v.candidate(a),
		Others: each(others, v.candidate),
		Expect: v.config.BootstrapExpect.V,
	})
}

// candidate describes a server for package election.
func (v view) candidate(a ObservedAgent) election.Server {
	server := election.Server{Name: a.Name, ID: a.ID, Addr: a.RaftAddr, Runs: !a.waits(), Leads: a.leader() == a.RaftAddr}
	if !a.hasData() {
		return server
	}

	server.Log = &election.Log{Last: election.Position{Term: a.Raft.LastTerm, Index: a.Raft.LastIndex}, Voters: a.Voters}
	if !a.waits() {
		// Whether a peer votes is known only for the newest log. A running server tells the waiting ones no IDs.
		nonVoters := without(v.peers(), v.isVoter)
		voters := without(a.Raft.Peers, func(addr netip.AddrPort) bool { return slices.Contains(nonVoters, addr) })
		server.Log.Voters = each(voters, func(addr netip.AddrPort) election.Voter { return election.Voter{Addr: addr} })
	}
	return server
}

// describeWait completes a sentence that starts with the server's name.
func (v view) describeWait(a ObservedAgent, decision election.Decision) string {
	if !a.hasRaftStatus() {
		return "still looks for its peers"
	}
	log := "is empty"
	if a.hasData() {
		log = fmt.Sprintf("has a log up to term %d, index %d", a.Raft.LastTerm, a.Raft.LastIndex)
	}

	awaited := v.serverAt(decision.For.Addr).name()
	switch decision.Reason {
	case election.VotersAway:
		away := each(decision.Away, func(voter election.Voter) string { return v.serverAt(voter.Addr).label() })
		slices.Sort(away)
		return log + ", and waits for " + strings.Join(away, " or ")
	case election.NewestFirst, election.WouldBootstrap:
		return log + ", and waits for " + awaited + " to start"
	case election.LeaderFirst:
		return log + ", and waits for " + awaited + " to be elected"
	case election.NoSafeElection:
		return log + ", and waits because " + v.serverAt(decision.Older.Addr).name() + " could be elected without the writes of " + awaited
	}
	return log + ", and is free to start as far as can be seen from here"
}
