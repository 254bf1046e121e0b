package diagnosis

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

func severalBootstrap(v view) []Conclusion {
	const hint = "Give every server the same bootstrap_expect, the number of servers, and no bootstrap."
	electing := where(v.stated, func(a ObservedAgent) bool { return a.Bootstrap && !a.Maybe })
	warn := func(odd []ObservedAgent, hint, format string, args ...any) []Conclusion {
		return v.blame("bootstrap", odd, nil, finding.Warn(finding.SeveralBootstrap, hint, format, args...),
			v.on(electing, fmt.Sprintf("remove bootstrap, and set bootstrap_expect = %d.", len(v.stated))), v.on(electing, rollOver))
	}
	self := v.self.Settings
	switch {
	case len(electing) > 1 || len(electing) == 1 && electing[0].Copies > 1:
		return warn(where(electing, func(a ObservedAgent) bool {
			return a.Copies > 1 || a.Settings != electing[0].Settings || v.Stage != Files
		}), hint,
			"%s all have bootstrap, or bootstrap_expect = 1: without data each will elect itself, and lead a cluster of its own", names(electing))
	case v.Stage&starting == 0 || !v.self.Bootstrap || self.Disk.V.RaftState.V:
		return nil
	case v.leader.IsValid():
		leader, _ := v.at(v.leader)
		return warn(electing, "Remove bootstrap, or bootstrap_expect = 1: the cluster has formed already.",
			"this server has no raft state and will elect itself, though the cluster already has a leader, %s", leader.name())
	// With no server to ask, the others most likely have this one's settings.
	case len(v.stated) == 1 && v.config.BootstrapExpect.V == 1 && max(len(self.Joins.Gating())-1, len(self.LiteralOthers()), v.resolvedOthers()) >= 2:
		return warn(electing, hint, "bootstrap_expect is 1, yet several servers are listed to join: if they have it too, each will elect itself")
	}
	return nil
}

func (v view) resolvedOthers() int {
	return len(without(slices.Concat(each(v.Names, func(n Name) []netip.AddrPort { return n.Addrs })...), v.self.Settings.Network.IsSelf))
}

// expectations matter only until the first election, and again after every volume is lost.
func expectations(v view) []Conclusion {
	expecting := where(v.stated, func(a ObservedAgent) bool { return a.Expect > 0 })
	usual := where(expecting, func(a ObservedAgent) bool { return a.Expect == v.expect })
	odd := where(expecting, func(a ObservedAgent) bool { return a.Expect != v.expect && !a.isAlternativeTo(usual) })
	formed := len(v.sides) > 0 || v.leader.IsValid()
	// A larger figure on a new server is how a cluster grows.
	if len(odd) == 0 || v.Stage&starting != 0 && (formed || !slices.ContainsFunc(v.servers, ObservedAgent.isEmpty)) {
		return nil
	}
	slices.SortStableFunc(expecting, byName)
	values := list(each(expecting, func(a ObservedAgent) string { return fmt.Sprint(a.name(), " has ", a.Expect) }))
	return v.blame("bootstrap", odd, usual,
		finding.Warn(finding.ExpectMismatch, "Give every server the same number: they hold no first election while they differ.",
			"the servers differ in bootstrap_expect: %s", values).FatalIf(!formed),
		v.on(odd, fmt.Sprintf("set bootstrap_expect = %d.", v.expect)), v.on(odd, rollOver))
}

// awaitsFirstElection needs an answer from every server that runs.
func (v view) awaitsFirstElection() bool {
	return !v.leader.IsValid() && len(v.sides) == 0 && len(v.servers) > 0 && len(v.unknown()) == 0
}

func nobodyCallsAnElection(v view) []Conclusion {
	if v.Stage == Files && v.Seats > 0 && v.expect == 0 && !slices.ContainsFunc(v.stated, func(a ObservedAgent) bool { return a.Bootstrap }) {
		return v.blame("server", v.stated, nil, finding.Warn(finding.NoLeader, fmt.Sprintf("Set bootstrap_expect = %d on each.", v.Seats),
			"no server has bootstrap or bootstrap_expect, so none will call an election unless it has data from before"))
	}
	if v.Stage == Files || !v.awaitsFirstElection() || v.expect > 0 || slices.ContainsFunc(v.servers, func(a ObservedAgent) bool { return a.Bootstrap }) {
		return nil
	}
	return found(finding.Fail(finding.NoLeader, "If they were meant to join a cluster that exists, correct their join entries instead.",
		"no server has data or bootstrap_expect, so none will call an election"),
		v.on(v.servers, fmt.Sprintf("set bootstrap_expect = %d.", len(v.servers))), v.on(v.servers, restart))
}

// tooFewServers is for servers that wait for a first election which cannot come.
func tooFewServers(v view) []Conclusion {
	seats, seen := v.Seats, fmt.Sprintf("there can be only %d", v.Seats)
	fix := startMore(v.expect - len(v.servers))
	if v.Stage == Running && v.awaitsFirstElection() {
		running := without(v.servers, func(a ObservedAgent) bool { return a.Replica })
		clues, wanted := v.missing()
		if seats, seen = len(running), fmt.Sprintf("only %s can be seen from here: %s", names(running), cmp.Or(list(clues), v.resolved()))+v.clientsInServersPlace(v.expect-len(running)); len(wanted) > 0 {
			fix[0].Text += " The join entries look for " + list(wanted) + "."
		}
		// These servers may be empty because they have lost their disks.
		fix = append(v.bringBack(where(v.Agents, ObservedAgent.isDown)), fix...)
	}
	waiting := where(v.stated, func(a ObservedAgent) bool { return a.Expect > seats && (a.Reach == Planned || v.Stage == Running) })
	if seats == 0 || len(waiting) == 0 {
		return nil
	}
	return v.blame("bootstrap", waiting, nil, finding.Fail(finding.TooFewServers,
		"The first election waits for all of them. Run that many and let them join each other or one seed, or lower bootstrap_expect.",
		"%d servers are expected, and %s", waiting[0].Expect, seen), fix)
}

// missing says which join entries lead to no server.
func (v view) missing() (clues, wanted []string) {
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
	return fmt.Sprintf("; %s of the join entries %s, and may lack server = true", labels(clients), agree(len(clients), "is a client", "are clients"))
}

func startMore(count int) []Step {
	return say("Start %s, with the same settings as the others. First keep a copy of any raft directory that is still there. If all run, the rest cannot be seen from here: run doctor beside one of them.", counted(count, "more server"))
}
