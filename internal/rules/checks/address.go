package checks

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const impliedPort = "Since Consul 1.14 a server opens ports.grpc_tls even without TLS; -1 turns it off."

func address(l agent.Local) []finding.Finding {
	findings := failures(finding.AddressInvalid, l.Network.Problems)
	findings = append(findings, collisions(l)...)
	switch {
	case !l.Ports.Known() || !l.Network.Known:
		return finding.OrElse(findings, finding.Skip("this host's interfaces and ports were not looked at"))
	case len(l.Config.Unread) > 0:
		return finding.OrElse(findings, configUnread())
	case l.AlreadyRunning():
		findings = append(findings, finding.Unchecked("whether the ports in use are the running agent's: only root, or its user on its host, sees that"))
	}
	for _, listener := range l.Ports.V.Busy {
		if !l.Consul.Opens(listener) || l.AlreadyRunning() {
			continue
		}
		hint := "Stop what listens there, or change ports." + listener.Name + "."
		if agent.IsImplied(listener) {
			hint += " " + impliedPort
		}
		findings = append(findings, finding.Fail(finding.PortInUse, hint,
			"the %s port, %v, is in use", listener.Name, listener.Addr).From(listener.AddrFrom))
	}
	for _, listener := range l.Ports.V.Denied {
		// The agent's own container, or a wrapper, may have the right.
		findings = append(findings, finding.Warn(finding.PortPrivileged,
			"Give the agent CAP_NET_BIND_SERVICE, as AmbientCapabilities does under systemd and CONSUL_ALLOW_PRIVILEGED_PORTS in the image, or choose a port from 1024 up.",
			"uid %d may not listen on the %s port, %v, so Consul will not start", l.UID, listener.Name, listener.Addr).From(listener.PortFrom))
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
