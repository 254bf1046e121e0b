package checks

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const impliedPortHint = "Since Consul 1.14 a server opens ports.grpc_tls even without TLS; -1 turns it off."

// portCollisions finds listeners of the agent itself that want the same port.
func portCollisions(l agent.Local) []finding.Finding {
	var findings []finding.Finding
	for _, pair := range l.Collisions() {
		first, second := pair[0], pair[1]
		if l.Consul.Opens(second) {
			findings = append(findings, portCollision(l, first, second))
		}
	}
	// Two settings can collide on several addresses, or over both TCP and UDP.
	return slices.Compact(findings)
}

func portCollision(l agent.Local, first, second agentconfig.Listener) finding.Finding {
	hint := "Give each listener a port of its own."
	fatal := true
	if agent.IsImplied(second) {
		hint += " " + impliedPortHint
		// Before 1.14, 8503 was a usual choice for ports.grpc. A Consul of unknown version may be that old.
		fatal = first.Name != "grpc" || l.Consul.Version.Known()
	}

	f := finding.Warn(finding.PortInUse, hint, "ports.%s (%s) and ports.%s (%s) both want port %d",
		first.Name, cmp.Or(first.PortFrom, "the default"),
		second.Name, cmp.Or(second.PortFrom, "the default"),
		first.Addr.Port())
	return f.From(cmp.Or(second.PortFrom, first.PortFrom)).FatalIf(fatal)
}

// busyPorts finds the ports on which another process listens.
func busyPorts(l agent.Local) []finding.Finding {
	if l.AlreadyRunning() {
		return one(finding.Unchecked(
			"whether the ports in use are the running agent's: only root, or its user on its host, sees that"))
	}

	var findings []finding.Finding
	for _, listener := range l.Ports.V.Busy {
		if !l.Consul.Opens(listener) {
			continue
		}
		hint := "Stop what listens there, or change ports." + listener.Name + "."
		if agent.IsImplied(listener) {
			hint += " " + impliedPortHint
		}
		findings = append(findings, finding.Fail(finding.PortInUse, hint,
			"the %s port, %v, is in use", listener.Name, listener.Addr).From(listener.AddrFrom))
	}
	return findings
}

// privilegedPorts only warns, since the agent's own container, or a wrapper, may have the right to listen there.
func privilegedPorts(l agent.Local) []finding.Finding {
	const hint = "Give the agent CAP_NET_BIND_SERVICE, as AmbientCapabilities does under systemd " +
		"and CONSUL_ALLOW_PRIVILEGED_PORTS in the image, or choose a port from 1024 up."

	var findings []finding.Finding
	for _, listener := range l.Ports.V.Denied {
		findings = append(findings, finding.Warn(finding.PortPrivileged, hint,
			"uid %d may not listen on the %s port, %v, so Consul will not start",
			l.UID, listener.Name, listener.Addr).From(listener.PortFrom).KeepsOutIf(l.Replaces != 0))
	}
	return findings
}
