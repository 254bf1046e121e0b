package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// awaitsFirstElection needs an answer from every server that runs.
func (v view) awaitsFirstElection() bool {
	return !v.leader.IsValid() && len(v.sides) == 0 && len(v.servers) > 0 && len(v.withUnknownRaft()) == 0
}

func nobodyCallsAnElection(v view) []Conclusion {
	if v.Stage == Files && v.Seats > 0 && v.expect == 0 && !slices.ContainsFunc(v.configuredServers, func(a ObservedAgent) bool { return a.Bootstrap }) {
		return v.blame("server", v.configuredServers, nil, finding.Warn(finding.NoLeader, fmt.Sprintf("Set bootstrap_expect = %d on each.", v.Seats),
			"no server has bootstrap or bootstrap_expect, so none will call an election unless it has data from before"))
	}
	if v.Stage == Files || !v.awaitsFirstElection() || v.expect > 0 || slices.ContainsFunc(v.servers, func(a ObservedAgent) bool { return a.Bootstrap }) {
		return nil
	}
	return conclude(finding.Fail(finding.NoLeader, "If they were meant to join a cluster that exists, correct their join entries instead.",
		"no server has data or bootstrap_expect, so none will call an election"),
		v.on(v.servers, fmt.Sprintf("set bootstrap_expect = %d.", len(v.servers))), v.on(v.servers, restart))
}

// tooFewServers is for servers that wait for a first election which cannot come.
func tooFewServers(v view) []Conclusion {
	seats, seen := v.Seats, fmt.Sprintf("there can be only %d", v.Seats)
	fix := startMore(v.expect - len(v.servers))
	if v.Stage == Running && v.awaitsFirstElection() {
		running := without(v.servers, func(a ObservedAgent) bool { return a.Replica })
		clues, wanted := v.missingServers()
		if seats, seen = len(running), fmt.Sprintf("only %s can be seen from here: %s", names(running), cmp.Or(list(clues), v.describeJoinEntries()))+v.clientsInServersPlace(v.expect-len(running)); len(wanted) > 0 {
			fix[0].Text += " The join entries look for " + list(wanted) + "."
		}
		// These servers may be empty because they have lost their disks.
		fix = append(v.bringBack(where(v.Agents, ObservedAgent.isDown)), fix...)
	}
	waiting := where(v.configuredServers, func(a ObservedAgent) bool { return a.Expect > seats && (a.Reach == Planned || v.Stage == Running) })
	if seats == 0 || len(waiting) == 0 {
		return nil
	}
	return v.blame("bootstrap", waiting, nil, finding.Fail(finding.TooFewServers,
		"The first election waits for all of them. Run that many and let them join each other or one seed, or lower bootstrap_expect.",
		"%d servers are expected, and %s", waiting[0].Expect, seen), fix)
}

// missingServers says which join entries lead to no server.
func (v view) missingServers() (clues, wanted []string) {
	for _, n := range where(v.Names, func(n Name) bool { return len(n.Addrs) == 0 }) {
		clues, wanted = append(clues, fmt.Sprintf("%s does not resolve (%s)", n.Entry, n.Err)), append(wanted, n.Entry)
	}
	for _, a := range where(v.Agents, ObservedAgent.isDown) {
		clues, wanted = append(clues, "nothing answers at "+a.label()), append(wanted, a.name())
	}
	return clues, wanted
}

// clientsInServersPlace names the clients that the join entries lead to, if they are no more than the missing servers.
func (v view) clientsInServersPlace(missing int) string {
	clients := where(v.Agents, func(a ObservedAgent) bool {
		return a.Reach == Answers && !a.Server && slices.ContainsFunc(v.Names, func(n Name) bool { return slices.Contains(n.Addrs, a.Addr) })
	})
	if len(clients) == 0 || len(clients) > missing {
		return ""
	}
	return fmt.Sprintf("; %s of the join entries %s, and may lack server = true", labels(clients), byCount(len(clients), "is a client", "are clients"))
}

func startMore(count int) []Step {
	return say("Start %s, with the same settings as the others. First keep a copy of any raft directory that is still there. If all run, the rest cannot be seen from here: run doctor beside one of them.", counted(count, "more server"))
}
