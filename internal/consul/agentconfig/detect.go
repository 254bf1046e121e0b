package agentconfig

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/host/machine"
)

func anyInterface(machine.Interface) bool { return true }

// privateIPv4 returns the addresses among which Consul picks one to advertise.
// Loopback counts only on a host that has nothing else.
func privateIPv4(host machine.Interfaces) []netip.Addr {
	addrs := host.Addrs(func(i machine.Interface) bool { return i.Up && !i.Loopback })
	if len(addrs) == 0 {
		addrs = host.Addrs(func(i machine.Interface) bool { return i.Up })
	}
	return slices.DeleteFunc(addrs, func(a netip.Addr) bool { return !a.Is4() || !isPrivate(a) })
}

func publicIPv6(host machine.Interfaces) []netip.Addr {
	return slices.DeleteFunc(host.Addrs(anyInterface), func(a netip.Addr) bool { return a.Is4() || isPrivate(a) })
}

// isPrivate is Consul's meaning of the word, which is wider than RFC 1918's.
func isPrivate(addr netip.Addr) bool {
	if addr.IsPrivate() || addr.IsLoopback() || addr.IsLinkLocalUnicast() {
		return true
	}
	otherBlocks := []string{"100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "fec0::/10", "2001:db8::/32"}
	return slices.ContainsFunc(otherBlocks, func(block string) bool { return netip.MustParsePrefix(block).Contains(addr) })
}
