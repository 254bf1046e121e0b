package agentconfig

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// Host is a machine's network interfaces.
type Host struct {
	Interfaces []Interface
}

// Interface is one network interface.
type Interface struct {
	Name         string
	Up, Loopback bool
	Addrs        []netip.Addr
}

// ThisHost reads the interfaces of this machine.
func ThisHost() (*Host, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	host := &Host{}
	for _, system := range interfaces {
		addrs, err := system.Addrs()
		if err != nil {
			return nil, err
		}
		iface := Interface{Name: system.Name, Up: system.Flags&net.FlagUp != 0, Loopback: system.Flags&net.FlagLoopback != 0}
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				iface.Addrs = append(iface.Addrs, prefix.Addr())
			}
		}
		host.Interfaces = append(host.Interfaces, iface)
	}
	return host, nil
}

// Describe lists the first few interfaces that have an address, as a sentence.
func (h *Host) Describe() string {
	const most = 12
	var parts []string
	for _, iface := range h.Interfaces {
		if addrs := slices.DeleteFunc(slices.Clone(iface.Addrs), netip.Addr.IsLinkLocalUnicast); len(addrs) > 0 {
			parts = append(parts, iface.Name+" ("+join(addrs)+")")
		}
	}
	if len(parts) > most {
		parts = append(parts[:most], "more")
	}
	if len(parts) == 0 {
		return "No interface of this host has an address."
	}
	return "This host has " + strings.Join(parts, ", ") + "."
}

func (h *Host) addrs(include func(Interface) bool) []netip.Addr {
	var addrs []netip.Addr
	for _, iface := range h.Interfaces {
		if include(iface) {
			addrs = append(addrs, iface.Addrs...)
		}
	}
	return addrs
}

// privateIPv4 returns the addresses among which Consul picks one to advertise.
// Loopback counts only on a host that has nothing else.
func (h *Host) privateIPv4() []netip.Addr {
	addrs := h.addrs(func(i Interface) bool { return i.Up && !i.Loopback })
	if len(addrs) == 0 {
		addrs = h.addrs(func(i Interface) bool { return i.Up })
	}
	return slices.DeleteFunc(addrs, func(a netip.Addr) bool { return !a.Is4() || !isPrivate(a) })
}

func (h *Host) publicIPv6() []netip.Addr {
	return slices.DeleteFunc(h.addrs(func(Interface) bool { return true }), func(a netip.Addr) bool { return a.Is4() || isPrivate(a) })
}

// isPrivate is Consul's meaning of the word, which is wider than RFC 1918's.
func isPrivate(addr netip.Addr) bool {
	others := []string{"100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "fec0::/10", "2001:db8::/32"}
	return addr.IsPrivate() || addr.IsLoopback() || addr.IsLinkLocalUnicast() ||
		slices.ContainsFunc(others, func(block string) bool { return netip.MustParsePrefix(block).Contains(addr) })
}

func join(addrs []netip.Addr) string {
	texts := make([]string, len(addrs))
	for i, addr := range addrs {
		texts[i] = addr.String()
	}
	return strings.Join(texts, ", ")
}
