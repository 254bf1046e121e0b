package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

func otherDatacenters(v view) []Conclusion {
	rest := where(v.Agents, func(a ObservedAgent) bool { return a.hasKnownSettings() && a.Datacenter == v.datacenter })
	differing := where(v.Agents, func(a ObservedAgent) bool {
		return a.hasKnownSettings() && a.Datacenter != v.datacenter && a.Datacenter != "" && v.datacenter != "" && !a.isAlternativeTo(rest)
	})
	if len(differing) == 0 {
		return nil
	}
	f := finding.Warn(finding.DatacenterMismatch, "Agents of different datacenters refuse to join each other; retry_join_wan links datacenters. "+otherClusterHint,
		"%s, but %s %s in %s", list(each(differing, func(a ObservedAgent) string { return a.label() + " is in datacenter " + sanitized(a.Datacenter) })),
		names(rest), byCount(len(rest), "is", "are"), sanitized(v.datacenter)).FatalIf(!v.isComplete())
	if slices.ContainsFunc(differing, ObservedAgent.hasData) {
		// Moved, it would bring a second cluster's log into this one.
		return v.blame("datacenter", differing, rest, f, say("Correct the join entries or DNS records, so that they lead to one datacenter only. The other one holds data of its own."))
	}
	return v.blame("datacenter", differing, rest, f, v.on(differing, fmt.Sprintf("set datacenter = %q.", sanitized(v.datacenter))), v.on(differing, restart))
}

// isAlternativeTo is true if a script starts either a or one of others.
func (a ObservedAgent) isAlternativeTo(others []ObservedAgent) bool {
	return a.Maybe && slices.ContainsFunc(others, func(other ObservedAgent) bool { return other.Title == a.Title })
}
