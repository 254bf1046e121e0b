package workload

import (
	"net/netip"
	"slices"
)

// Attachment is how a workload is connected.
type Attachment int

// The attachments.
const (
	// Unmodelled is a pod, or a service that uses an unknown container's network.
	Unmodelled Attachment = iota
	// Bridged has one interface on each of its Links.
	Bridged
	// HostNetwork is a container that uses the interfaces of its host.
	HostNetwork
	// OwnHost is an agent that runs directly on a host, in no container.
	OwnHost
)

// Network is where a workload can be reached.
type Network struct {
	Attachment
	At Place
	// Stack is the same for workloads that share their interfaces and ports.
	Stack     string
	Links     []Link
	Published []Port
}

// Link is a container's interface on one network.
type Link struct {
	Name string
	// Addr is invalid if the engine chooses it, from Subnets if those are known.
	Addr    netip.Addr
	Subnets []netip.Prefix
	// Routed says that other networks may reach it, as with macvlan.
	Routed bool
}

// Port is a range of a container's ports that its host forwards.
type Port struct {
	At          Place
	First, Last int
	UDP         bool
	// Host is the host's port for First, or 0 if the engine chooses it.
	Host   int
	HostIP string
}

// Covers reports whether a container's port is in the range.
func (p Port) Covers(port int) bool { return p.First <= port && port <= p.Last }

// MayKeepNumber is false if the host is certain to forward the range from other port numbers.
func (p Port) MayKeepNumber() bool { return p.Host == p.First || p.Host == 0 }

// Has reports whether addr is certain to be one of the container's own.
func (n Network) Has(addr netip.Addr) bool {
	return slices.ContainsFunc(n.Links, func(l Link) bool { return l.Addr == addr })
}

// MayHave reports whether the engine could give addr to the container.
func (n Network) MayHave(addr netip.Addr) bool {
	return n.Has(addr) || slices.ContainsFunc(n.Links, func(l Link) bool {
		// A fixed address leaves the engine to choose only that of the other IP version.
		engineChooses := !l.Addr.IsValid() || l.Addr.Is4() != addr.Is4()
		holds := func(subnet netip.Prefix) bool { return subnet.Contains(addr) }
		fitsSubnet := len(l.Subnets) == 0 || slices.ContainsFunc(l.Subnets, holds)
		return engineChooses && fitsSubnet
	})
}

// CutOffFrom reports whether the engine keeps two containers apart.
func (n Network) CutOffFrom(other Network) bool {
	if n.Attachment != Bridged || other.Attachment != Bridged || n.Stack == other.Stack {
		return false
	}
	isRouted := func(l Link) bool { return l.Routed }
	if slices.ContainsFunc(n.Links, isRouted) || slices.ContainsFunc(other.Links, isRouted) {
		return false
	}
	return !slices.ContainsFunc(n.Links, func(l Link) bool { return other.IsOn(l.Name) })
}

// IsOn reports whether the container has an interface on a network.
func (n Network) IsOn(name string) bool {
	return slices.ContainsFunc(n.Links, func(l Link) bool { return l.Name == name })
}
