package checks

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// address judges the addresses that the agent binds and advertises, and the ports that it opens.
func address(l agent.Local) []finding.Finding {
	findings := slices.Concat(failures(finding.AddressInvalid, l.Network.Problems), portCollisions(l))
	switch {
	case !l.Ports.Known() || !l.Network.Known:
		return finding.OrElse(findings, hostNotSeen(l, "this host's interfaces and ports were not looked at"))
	case len(l.Config.Unread) > 0:
		return finding.OrElse(findings, configUnread())
	}

	findings = slices.Concat(findings, busyPorts(l), privilegedPorts(l), addressesNotLocal(l))
	if !l.Network.Advertise.IsValid() {
		return finding.OrElse(findings, configUnread())
	}
	return finding.OrElse(findings, finding.OK("advertises %v, and its ports are free", l.Network.Advertise))
}

// addressesNotLocal reports each address that the host lacks once, however many listeners want it.
func addressesNotLocal(l agent.Local) []finding.Finding {
	var findings []finding.Finding
	var reported []netip.Addr
	for _, listener := range l.Ports.V.NotLocal {
		addr := listener.Addr.Addr()
		if slices.Contains(reported, addr) {
			continue
		}
		reported = append(reported, addr)
		findings = append(findings, finding.Fail(finding.AddressNotLocal,
			"Bind one of its own, and give an outside address as -advertise. "+l.Network.Interfaces.Describe(),
			"this host does not have the address %v", addr).From(listener.AddrFrom))
	}
	return findings
}
