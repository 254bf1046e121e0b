package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

func otherDatacenters(v view) []Conclusion {
	rest := where(v.Agents, func(a ObservedAgent) bool { return a.isStated() && a.Datacenter == v.datacenter })
	odd := where(v.Agents, func(a ObservedAgent) bool {
		return a.isStated() && a.Datacenter != v.datacenter && a.Datacenter != "" && v.datacenter != "" && !a.isAlternativeTo(rest)
	})
	if len(odd) == 0 {
		return nil
	}
	f := finding.Warn(finding.DatacenterMismatch, "Agents of different datacenters refuse to join each other; retry_join_wan links datacenters. "+strangers,
		"%s, but %s %s in %s", list(each(odd, func(a ObservedAgent) string { return a.label() + " is in datacenter " + shown(a.Datacenter) })),
		names(rest), agree(len(rest), "is", "are"), shown(v.datacenter)).FatalIf(!v.complete())
	if slices.ContainsFunc(odd, ObservedAgent.hasData) {
		// Moved, it would bring a second cluster's log into this one.
		return v.blame("datacenter", odd, rest, f, say("Correct the join entries or DNS records, so that they lead to one datacenter only. The other one holds data of its own."))
	}
	return v.blame("datacenter", odd, rest, f, v.on(odd, fmt.Sprintf("set datacenter = %q.", shown(v.datacenter))), v.on(odd, restart))
}

// isAlternativeTo is true if a script starts either a or one of others.
func (a ObservedAgent) isAlternativeTo(others []ObservedAgent) bool {
	return a.Maybe && slices.ContainsFunc(others, func(other ObservedAgent) bool { return other.Title == a.Title })
}
