package lint

import (
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// fixedIdentity is a node name, ID or address that is written out in the input.
type fixedIdentity struct {
	what, fix string
	workload.Text
}

func (m *member) fixedIdentities() []fixedIdentity {
	var fixed []fixedIdentity
	add := func(what, fix, value string, at workload.Place) {
		fixed = append(fixed, fixedIdentity{what: what, fix: fix, Text: workload.Text{Value: value, At: at}})
	}

	const nameFix = "Let each replica have its own: drop the setting, or take it from the pod's name or its node's."
	name := m.Config.NodeName
	hostname := m.workload.Hostname
	switch {
	case name.IsSet() && !name.Unknown:
		add("node name", nameFix, name.V, m.placeOf(name.Source, "node_name"))
	case !name.IsSet() && !m.Config.Incomplete() && !hostname.IsUnknown():
		add("node name", nameFix, hostname.Value, hostname.At)
	}

	if id := m.Config.NodeID; id.IsSet() && !id.Unknown {
		add("node ID", "Drop the setting: each agent then gets an ID of its own.",
			strings.ToLower(id.V), m.placeOf(id.Source, "node_id"))
	}

	addr := m.Network.Member()
	isKnown := addr.Addr().IsValid() && !m.hasHiddenSettings() && !m.Config.SerfLANPort.Unknown
	if isKnown && !addr.Addr().IsLoopback() {
		add("address", "Let each agent advertise an address of its own.", addr.String(), m.advertisedAt())
	}
	return fixed
}

// sharedIdentities finds agents that get the same node name, node ID or address.
func sharedIdentities(c *cluster) (findings []finding.Finding) {
	owners := map[[2]string]*member{}
	for _, m := range c.members {
		for _, fixed := range m.fixedIdentities() {
			// Another check reports a variable that was not expanded, and Swarm expands {{templates}} for each replica.
			if fixed.Value == "" || strings.ContainsAny(fixed.Value, "${") || m.launch.Maybe {
				continue
			}
			key := [2]string{fixed.what, fixed.Value}
			owner := owners[key]
			switch {
			case m.isReplicated():
				findings = append(findings, m.at(fixed.At, finding.Fail(finding.SharedIdentity, fixed.fix,
					"every replica gets the %s %q, and Consul admits only one of them", fixed.what, fixed.Value)))
			case owner != nil && owner.workload.Subject != m.workload.Subject:
				findings = append(findings, m.at(fixed.At, finding.Fail(finding.SharedIdentity, "Give each agent its own.",
					"%s has the %s %q too, and Consul admits only one of them",
					owner.workload.Subject, fixed.what, fixed.Value)))
			default:
				owners[key] = m
			}
		}
	}
	return findings
}
