package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
)

// Ports are the listeners that the agent could not open.
type Ports struct {
	Busy, NotLocal, Denied []agentconfig.Listener
}

// IsBusy reports whether something else listens on addr.
func (p Ports) IsBusy(addr netip.AddrPort) bool {
	return slices.ContainsFunc(p.Busy, func(l agentconfig.Listener) bool { return l.Addr == addr })
}

// Collisions returns each pair of the agent's own listeners that want one port.
func (f Facts) Collisions() [][2]agentconfig.Listener {
	var pairs [][2]agentconfig.Listener
	for i, later := range f.Network.Listeners {
		for _, earlier := range f.Network.Listeners[:i] {
			if earlier.Name != later.Name && earlier.Collides(later) {
				pairs = append(pairs, [2]agentconfig.Listener{earlier, later})
			}
		}
	}
	return pairs
}
