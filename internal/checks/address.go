package checks

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/finding"
)

func address(l agent.Local) []finding.Finding {
	findings := failures(finding.AddressInvalid, l.Network.Problems)
	switch {
	case !l.Ports.Known() || !l.Network.Known:
		return finding.OrElse(findings, finding.Skip("this host's interfaces and ports were not looked at"))
	case len(l.Config.Unread) > 0:
		return finding.OrElse(findings, configUnread())
	case l.AlreadyRunning():
		return finding.OrElse(findings, finding.Skip("the running agent holds the ports"))
	}
	for _, listener := range l.Ports.V.Busy {
		findings = append(findings, finding.Fail(finding.PortInUse, "Stop what listens there, or change ports."+listener.Name+".",
			"the %s port, %v, is in use", listener.Name, listener.Addr).From(listener.AddrFrom))
	}
	var lacking []netip.Addr
	for _, listener := range l.Ports.V.NotLocal {
		if addr := listener.Addr.Addr(); !slices.Contains(lacking, addr) {
			lacking = append(lacking, addr)
			findings = append(findings, finding.Fail(finding.AddressNotLocal,
				"Bind one of its own, and give an outside address as -advertise. "+l.Network.Interfaces.Describe(),
				"this host does not have the address %v", addr).From(listener.AddrFrom))
		}
	}
	if !l.Network.Advertise.IsValid() {
		return finding.OrElse(findings, configUnread())
	}
	return finding.OrElse(findings, finding.OK("advertises %v, and its ports are free", l.Network.Advertise))
}
