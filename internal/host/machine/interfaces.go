package machine

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Interfaces are a host's network interfaces.
type Interfaces []Interface

// Interface is one network interface.
type Interface struct {
	Name         string
	Up, Loopback bool
	Addrs        []netip.Addr
}

// Describe lists the first few interfaces that have an address, as a sentence.
func (all Interfaces) Describe() string {
	const maxListed = 12
	var parts []string
	for _, iface := range all {
		addrs := slices.DeleteFunc(slices.Clone(iface.Addrs), netip.Addr.IsLinkLocalUnicast)
		if len(addrs) > 0 {
			parts = append(parts, iface.Name+" ("+JoinAddrs(addrs)+")")
		}
	}
	if len(parts) > maxListed {
		parts = append(parts[:maxListed], "more")
	}
	if len(parts) == 0 {
		return "No interface of this host has an address."
	}
	return "This host has " + strings.Join(parts, ", ") + "."
}

// Addrs returns the addresses of the interfaces that include accepts.
func (all Interfaces) Addrs(include func(Interface) bool) []netip.Addr {
	var addrs []netip.Addr
	for _, iface := range all {
		if include(iface) {
			addrs = append(addrs, iface.Addrs...)
		}
	}
	return addrs
}

// JoinAddrs writes addresses with commas between them.
func JoinAddrs[A netip.Addr | netip.AddrPort](addrs []A) string {
	texts := make([]string, len(addrs))
	for i, addr := range addrs {
		texts[i] = fmt.Sprint(addr)
	}
	return strings.Join(texts, ", ")
}
