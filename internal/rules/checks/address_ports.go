package checks

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func collisions(l agent.Local) (findings []finding.Finding) {
	for _, pair := range l.Collisions() {
		first, second := pair[0], pair[1]
		if !l.Consul.Opens(second) {
			continue
		}
		hint, fatal := "Give each listener a port of its own.", true
		if agent.IsImplied(second) {
			// Before 1.14, 8503 was a usual choice for ports.grpc.
			hint, fatal = hint+" "+impliedPort, first.Name != "grpc" || l.Consul.Version.Known()
		}
		findings = append(findings, finding.Warn(finding.PortInUse, hint, "ports.%s (%s) and ports.%s (%s) both want port %d",
			first.Name, cmp.Or(first.PortFrom, "the default"), second.Name, cmp.Or(second.PortFrom, "the default"), first.Addr.Port()).
			From(cmp.Or(second.PortFrom, first.PortFrom)).FatalIf(fatal))
	}
	return slices.Compact(findings)
}
