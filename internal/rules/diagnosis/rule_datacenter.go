package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// otherDatacenters finds agents that are configured for another datacenter than the rest.
func otherDatacenters(v view) []Conclusion {
	if v.datacenter == "" {
		return nil
	}
	known := where(v.Agents, ObservedAgent.hasKnownSettings)
	others := where(known, func(a ObservedAgent) bool { return a.Datacenter == v.datacenter })
	wrong := where(known, func(a ObservedAgent) bool {
		return a.Datacenter != v.datacenter && a.Datacenter != "" && !a.isAlternativeTo(others)
	})
	if len(wrong) == 0 {
		return nil
	}

	places := each(wrong, func(a ObservedAgent) string {
		return a.label() + " is in datacenter " + sanitized(a.Datacenter)
	})
	const hint = "Agents of different datacenters refuse to join each other; retry_join_wan links datacenters. " +
		otherClusterHint
	f := finding.Warn(finding.DatacenterMismatch, hint, "%s, but %s %s in %s",
		list(places), names(others), byCount(len(others), "is", "are"), sanitized(v.datacenter))
	f = f.FatalIf(!v.isComplete())

	if slices.ContainsFunc(wrong, ObservedAgent.hasData) {
		// If such a server changed its datacenter, it would bring a second cluster's log into this one.
		const text = "Correct the join entries or DNS records, so that they lead to one datacenter only. " +
			"The other one holds data of its own."
		fix := configure("retry_join", "", text).anywhere()
		return v.blame("datacenter", wrong, others, f, fix)
	}
	right := sanitized(v.datacenter)
	return v.blame("datacenter", wrong, others, f,
		configure("datacenter", right, fmt.Sprintf("set datacenter = %q.", right)).on(wrong...),
		restart.on(wrong...))
}

// isAlternativeTo is true if a script starts either a or one of others.
func (a ObservedAgent) isAlternativeTo(others []ObservedAgent) bool {
	return a.MayNotStart && slices.ContainsFunc(others, func(other ObservedAgent) bool { return other.Title == a.Title })
}
