package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// awaitsFirstElection is true if every server that may run has answered, and none has data.
func (v view) awaitsFirstElection() bool {
	return !v.leader.IsValid() && len(v.sides) == 0 && len(v.servers) > 0 && len(v.withUnknownRaft()) == 0
}

// nobodyCallsAnElection finds servers of which none has bootstrap or bootstrap_expect.
func nobodyCallsAnElection(v view) []Conclusion {
	if v.Stage == Files {
		return v.nobodyCallsAnElectionInFiles()
	}
	if !v.awaitsFirstElection() || v.expect > 0 || slices.ContainsFunc(v.servers, ObservedAgent.electsItself) {
		return nil
	}

	f := finding.Fail(finding.NoLeader,
		"If they were meant to join a cluster that exists, correct their join entries instead.",
		"no server has data or bootstrap_expect, so none will call an election")
	return conclude(f,
		setExpect(len(v.servers)).on(v.servers...),
		restart.on(v.servers...))
}

func (v view) nobodyCallsAnElectionInFiles() []Conclusion {
	if v.MaxServers <= 0 || v.expect > 0 || slices.ContainsFunc(v.configuredServers, ObservedAgent.electsItself) {
		return nil
	}
	f := finding.Warn(finding.NoLeader, fmt.Sprintf("Set bootstrap_expect = %d on each.", v.MaxServers),
		"no server has bootstrap or bootstrap_expect, so none will call an election unless it has data from before")
	return v.blame("server", v.configuredServers, nil, f)
}

// tooFewServers is for servers that wait for a first election which cannot come.
func tooFewServers(v view) []Conclusion {
	available := v.MaxServers
	evidence := fmt.Sprintf("there can be only %d", v.MaxServers)
	var fix []action

	if v.Stage == Running && v.awaitsFirstElection() {
		running := without(v.servers, func(a ObservedAgent) bool { return a.Replica })
		available = len(running)

		reasons, missing := v.missingServers()
		why := cmp.Or(list(reasons), v.describeJoinEntries())
		evidence = fmt.Sprintf("only %s can be seen from here: %s", names(running), why)
		evidence += v.clientsInServersPlace(v.expect - available)

		fix = addServers(v.expect - available)
		if len(missing) > 0 {
			fix[0].Text += " The join entries look for " + list(missing) + "."
		}
		// The servers that run may be empty because they have lost their disks, and those that are down may have data.
		fix = append(bringBack(where(v.Agents, ObservedAgent.isDown)), fix...)
	}

	waiting := where(v.configuredServers, func(a ObservedAgent) bool { return a.Expect > available })
	if v.Stage != Running {
		waiting = where(waiting, func(a ObservedAgent) bool { return a.Reach == Planned })
	}
	if available == 0 || len(waiting) == 0 {
		return nil
	}

	f := finding.Fail(finding.TooFewServers,
		"The first election waits for all of them. "+
			"Run that many and let them join each other or one seed, or lower bootstrap_expect.",
		"%d servers are expected, and %s", waiting[0].Expect, evidence)
	return v.blame("bootstrap", waiting, nil, f, fix)
}

// missingServers returns the join entries and addresses that lead to no server, and the reason for each.
func (v view) missingServers() (reasons, missing []string) {
	for _, n := range v.JoinEntries {
		if len(n.Addrs) == 0 {
			reasons = append(reasons, fmt.Sprintf("%s does not resolve (%s)", n.Entry, n.Err))
			missing = append(missing, n.Entry)
		}
	}
	for _, a := range where(v.Agents, ObservedAgent.isDown) {
		reasons = append(reasons, "nothing answers at "+a.label())
		missing = append(missing, a.name())
	}
	return reasons, missing
}

// clientsInServersPlace returns a clause that names the clients to which the join entries lead.
// It is empty if they outnumber the missing servers, since they are then likely meant to be clients.
func (v view) clientsInServersPlace(missing int) string {
	clients := where(v.Agents, func(a ObservedAgent) bool {
		isJoinTarget := slices.ContainsFunc(v.JoinEntries, func(n Name) bool { return slices.Contains(n.Addrs, a.Addr) })
		return a.Reach == Answers && !a.Server && isJoinTarget
	})
	if len(clients) == 0 || len(clients) > missing {
		return ""
	}
	return fmt.Sprintf("; %s of the join entries %s, and may lack server = true",
		labels(clients), byCount(len(clients), "is a client", "are clients"))
}
