package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// severalBootstrap finds servers that would each elect themselves, and so found separate clusters.
func severalBootstrap(v view) []Conclusion {
	const sameExpect = "Give every server the same bootstrap_expect, the number of servers, and no bootstrap."
	electing := where(v.configuredServers, func(a ObservedAgent) bool { return a.Bootstrap && !a.MayNotStart })
	warn := func(wrong []ObservedAgent, hint, format string, args ...any) []Conclusion {
		f := finding.Warn(finding.SeveralBootstrap, hint, format, args...)
		return v.blame("bootstrap", wrong, nil, f,
			replaceBootstrap(len(v.configuredServers)).on(electing...),
			restart.on(electing...))
	}

	hasCopies := len(electing) == 1 && electing[0].Copies > 1
	if len(electing) > 1 || hasCopies {
		// In deployment files the first may keep the setting, unless it runs more than once.
		wrong := where(electing, func(a ObservedAgent) bool {
			return v.Stage != Files || a.Copies > 1 || a.Settings != electing[0].Settings
		})
		return warn(wrong, sameExpect,
			"%s all have bootstrap, or bootstrap_expect = 1: "+
				"without data each will elect itself, and lead a cluster of its own",
			names(electing))
	}

	aboutToElectItself := v.isBeforeStart() && v.self.Bootstrap && !v.self.Settings.Disk.V.RaftState.V
	if !aboutToElectItself {
		return nil
	}
	if v.leader.IsValid() {
		return warn(electing, "Remove bootstrap, or bootstrap_expect = 1: the cluster has formed already.",
			"this server has no raft state and will elect itself, though the cluster already has a leader, %s",
			v.serverAt(v.leader).name())
	}

	// No other server could be asked, and they most likely have this one's settings.
	if len(v.configuredServers) == 1 && v.config.BootstrapExpect.V == 1 && v.othersToJoin() >= 2 {
		return warn(electing, sameExpect,
			"bootstrap_expect is 1, yet several servers are listed to join: "+
				"if they have it too, each will elect itself")
	}
	return nil
}

// othersToJoin estimates how many other agents the local agent's join entries stand for.
func (v view) othersToJoin() int {
	settings := v.self.Settings
	resolved := 0
	for _, n := range v.JoinEntries {
		resolved += len(without(n.Addrs, settings.Network.IsSelf))
	}
	entries := len(settings.Joins.Gating()) - 1 // one may be the agent's own
	return max(entries, len(settings.LiteralOthers()), resolved)
}

// differingExpect finds servers that disagree on bootstrap_expect.
// That matters only until the first election, and again after every volume is lost.
func differingExpect(v view) []Conclusion {
	expecting := where(v.configuredServers, func(a ObservedAgent) bool { return a.Expect > 0 })
	others := where(expecting, func(a ObservedAgent) bool { return a.Expect == v.expect })
	wrong := where(expecting, func(a ObservedAgent) bool { return a.Expect != v.expect && !a.isAlternativeTo(others) })
	if len(wrong) == 0 {
		return nil
	}

	// A larger figure on a new server is how a cluster grows. So a starting agent
	// is told only if it sees servers that wait for their first election.
	formed := len(v.sides) > 0 || v.leader.IsValid()
	isForming := !formed && slices.ContainsFunc(v.servers, ObservedAgent.isEmpty)
	if v.isBeforeStart() && !isForming {
		return nil
	}

	slices.SortStableFunc(expecting, byName)
	values := each(expecting, func(a ObservedAgent) string { return fmt.Sprint(a.name(), " has ", a.Expect) })
	f := finding.Warn(finding.ExpectMismatch,
		"Give every server the same number: they hold no first election while they differ.",
		"the servers differ in bootstrap_expect: %s", list(values))
	return v.blame("bootstrap", wrong, others, f.FatalIf(!formed),
		setExpect(v.expect).on(wrong...),
		restart.on(wrong...))
}
