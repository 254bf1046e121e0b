package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

func severalBootstrap(v view) []Conclusion {
	const hint = "Give every server the same bootstrap_expect, the number of servers, and no bootstrap."
	electing := where(v.configuredServers, func(a ObservedAgent) bool { return a.Bootstrap && !a.Maybe })
	warn := func(differing []ObservedAgent, hint, format string, args ...any) []Conclusion {
		return v.blame("bootstrap", differing, nil, finding.Warn(finding.SeveralBootstrap, hint, format, args...),
			v.on(electing, fmt.Sprintf("remove bootstrap, and set bootstrap_expect = %d.", len(v.configuredServers))), v.on(electing, rollOver))
	}
	self := v.self.Settings
	switch {
	case len(electing) > 1 || len(electing) == 1 && electing[0].Copies > 1:
		return warn(where(electing, func(a ObservedAgent) bool {
			return a.Copies > 1 || a.Settings != electing[0].Settings || v.Stage != Files
		}), hint,
			"%s all have bootstrap, or bootstrap_expect = 1: without data each will elect itself, and lead a cluster of its own", names(electing))
	case v.Stage&beforeStart == 0 || !v.self.Bootstrap || self.Disk.V.RaftState.V:
		return nil
	case v.leader.IsValid():
		leader, _ := v.serverAt(v.leader)
		return warn(electing, "Remove bootstrap, or bootstrap_expect = 1: the cluster has formed already.",
			"this server has no raft state and will elect itself, though the cluster already has a leader, %s", leader.name())
	// With no server to ask, the others most likely have this one's settings.
	case len(v.configuredServers) == 1 && v.config.BootstrapExpect.V == 1 && max(len(self.Joins.Gating())-1, len(self.LiteralOthers()), v.resolvedOthers()) >= 2:
		return warn(electing, hint, "bootstrap_expect is 1, yet several servers are listed to join: if they have it too, each will elect itself")
	}
	return nil
}

func (v view) resolvedOthers() int {
	return len(without(slices.Concat(each(v.Names, func(n Name) []netip.AddrPort { return n.Addrs })...), v.self.Settings.Network.IsSelf))
}

// differingExpect matter only until the first election, and again after every volume is lost.
func differingExpect(v view) []Conclusion {
	expecting := where(v.configuredServers, func(a ObservedAgent) bool { return a.Expect > 0 })
	others := where(expecting, func(a ObservedAgent) bool { return a.Expect == v.expect })
	differing := where(expecting, func(a ObservedAgent) bool { return a.Expect != v.expect && !a.isAlternativeTo(others) })
	formed := len(v.sides) > 0 || v.leader.IsValid()
	// A larger figure on a new server is how a cluster grows.
	if len(differing) == 0 || v.Stage&beforeStart != 0 && (formed || !slices.ContainsFunc(v.servers, ObservedAgent.isEmpty)) {
		return nil
	}
	slices.SortStableFunc(expecting, byName)
	values := list(each(expecting, func(a ObservedAgent) string { return fmt.Sprint(a.name(), " has ", a.Expect) }))
	return v.blame("bootstrap", differing, others,
		finding.Warn(finding.ExpectMismatch, "Give every server the same number: they hold no first election while they differ.",
			"the servers differ in bootstrap_expect: %s", values).FatalIf(!formed),
		v.on(differing, fmt.Sprintf("set bootstrap_expect = %d.", v.expect)), v.on(differing, rollOver))
}
