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

func (m *member) fixedIdentities() (fixed []fixedIdentity) {
	const nameFix = "Let each replica have its own: drop the setting, or take it from the pod's name or its node's."
	name, id := m.Config.NodeName, m.Config.NodeID
	switch {
	case name.IsSet() && !name.Unknown:
		fixed = append(fixed, fixedIdentity{"node name", nameFix, workload.Text{Value: name.V, At: m.placeOf(name.Source, "node_name")}})
	case !name.IsSet() && !m.Config.Incomplete() && !m.workload.Hostname.IsUnknown():
		fixed = append(fixed, fixedIdentity{"node name", nameFix, m.workload.Hostname})
	}
	if id.IsSet() && !id.Unknown {
		fixed = append(fixed, fixedIdentity{"node ID", "Drop the setting: each agent then gets an ID of its own.",
			workload.Text{Value: strings.ToLower(id.V), At: m.placeOf(id.Source, "node_id")}})
	}
	if addr := m.Network.Member(); addr.Addr().IsValid() && !addr.Addr().IsLoopback() && !m.hasHiddenSettings() && !m.Config.SerfLANPort.Unknown {
		fixed = append(fixed, fixedIdentity{"address", "Let each agent advertise an address of its own.",
			workload.Text{Value: addr.String(), At: m.advertisedAt()}})
	}
	return fixed
}

func distinctIdentities(c *cluster) (findings []finding.Finding) {
	owners := map[[2]string]*member{}
	for _, m := range c.members {
		for _, fixed := range m.fixedIdentities() {
			// A variable that was not expanded is another check's, and Swarm expands templates.
			if fixed.Value == "" || strings.ContainsAny(fixed.Value, "${") || m.launch.Maybe {
				continue
			}
			key := [2]string{fixed.what, fixed.Value}
			switch owner := owners[key]; {
			case m.isMany():
				findings = append(findings, m.at(fixed.At, finding.Fail(finding.SharedIdentity, fixed.fix,
					"every replica gets the %s %q, and Consul admits only one of them", fixed.what, fixed.Value)))
			case owner != nil && owner.workload.Subject != m.workload.Subject:
				findings = append(findings, m.at(fixed.At, finding.Fail(finding.SharedIdentity, "Give each agent its own.",
					"%s has the %s %q too, and Consul admits only one of them", owner.workload.Subject, fixed.what, fixed.Value)))
			default:
				owners[key] = m
			}
		}
	}
	return findings
}
