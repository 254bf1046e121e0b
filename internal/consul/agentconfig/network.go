package agentconfig

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// Network is where the agent will listen, and the address that it will advertise.
type Network struct {
	Self
	// Known is false for a host whose Interfaces cannot be read from here.
	Known      bool
	Interfaces machine.Interfaces
	Listeners  []Listener
	// Problems would stop Consul.
	Problems []Problem
}

// Self is the addresses that lead to the agent's serf port.
type Self struct {
	// Advertise is invalid where it could not be worked out.
	Advertise netip.Addr
	// Serf is the address that the agent binds for LAN gossip.
	Serf netip.AddrPort
	// Local holds the addresses of the host's interfaces.
	Local []netip.Addr
}

// Member returns the address under which the agent will be listed.
func (n Self) Member() netip.AddrPort { return netip.AddrPortFrom(n.Advertise, n.Serf.Port()) }

// LocalAddr returns where the agent's own host reaches it.
func (n Self) LocalAddr() netip.AddrPort {
	switch {
	case !n.Serf.Addr().IsUnspecified():
		return n.Serf
	case slices.Contains(n.Local, n.Advertise):
		return n.Member()
	}
	return n.dialable(n.Serf)
}

// dialable puts loopback in the place of a wildcard. That is ::1 on a host that has no IPv4 at all.
func (n Self) dialable(addr netip.AddrPort) netip.AddrPort {
	if !addr.Addr().IsUnspecified() {
		return addr
	}
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	if addr.Addr().Is4() || slices.Contains(n.Local, loopback) {
		return netip.AddrPortFrom(loopback, addr.Port())
	}
	return netip.AddrPortFrom(netip.IPv6Loopback(), addr.Port())
}

// Listening returns where the agent's own host reaches the listener with a key under "ports".
func (n Network) Listening(name string) (addr netip.AddrPort, open bool) {
	i := slices.IndexFunc(n.Listeners, func(l Listener) bool { return l.Name == name })
	if i < 0 {
		return netip.AddrPort{}, false
	}
	return n.dialable(n.Listeners[i].Addr), true
}

// Listener is one socket that the agent will open.
type Listener struct {
	// Name is the key under "ports".
	Name string
	Addr netip.AddrPort
	UDP  bool
	// AddrFrom and PortFrom are empty for Consul's defaults.
	AddrFrom, PortFrom string
}

// GRPCTLS names the listener that servers open by default since Consul 1.14.
const GRPCTLS = "grpc_tls"

// Collides reports whether the two cannot both be open. Go's wildcards cover IPv4 and IPv6 alike.
func (l Listener) Collides(other Listener) bool {
	a := l.Addr.Addr()
	b := other.Addr.Addr()
	overlap := a == b || a.IsUnspecified() || b.IsUnspecified()
	return overlap && l.Addr.Port() == other.Addr.Port()
}

// IsSelf reports whether joining addr would reach this very agent.
func (n Self) IsSelf(addr netip.AddrPort) bool {
	if addr.Port() != n.Serf.Port() {
		return false
	}
	ip := addr.Addr().WithZone("")
	switch {
	case ip == n.Advertise, ip == n.Serf.Addr():
		return true
	case n.Serf.Addr().IsUnspecified(): // a wildcard takes in every address of the host
		return ip.IsLoopback() || slices.Contains(n.Local, ip)
	}
	return false
}
