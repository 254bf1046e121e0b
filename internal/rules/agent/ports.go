package agent

import (
	"errors"
	"io/fs"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/neterr"
)

// Ports are the listeners that the agent could not open.
type Ports struct {
	Busy, NotLocal, Denied []agentconfig.Listener
}

// IsBusy reports whether something else listens on addr.
func (p Ports) IsBusy(addr netip.AddrPort) bool {
	return slices.ContainsFunc(p.Busy, func(l agentconfig.Listener) bool { return l.Addr == addr })
}

func observePorts(network machine.Network, listeners []agentconfig.Listener, skipped bool) Fact[Ports] {
	if skipped {
		return Fact[Ports]{Err: &machine.Unknown{Why: "was not looked at", Source: "--skip"}}
	}
	if unknown, is := network.(*machine.Unknown); is {
		return Fact[Ports]{Err: unknown}
	}
	var ports Ports
	for _, listener := range listeners {
		switch err := network.TryListen(listener.Addr, listener.UDP); {
		case neterr.InUse(err):
			ports.Busy = append(ports.Busy, listener)
		case neterr.NotLocal(err):
			ports.NotLocal = append(ports.NotLocal, listener)
		case errors.Is(err, fs.ErrPermission):
			ports.Denied = append(ports.Denied, listener)
		}
	}
	return Fact[Ports]{V: ports}
}

// Collisions returns each pair of the agent's own listeners that want one port.
func (f Facts) Collisions() (pairs [][2]agentconfig.Listener) {
	for i, later := range f.Network.Listeners {
		for _, earlier := range f.Network.Listeners[:i] {
			if earlier.Name != later.Name && earlier.Collides(later) {
				pairs = append(pairs, [2]agentconfig.Listener{earlier, later})
			}
		}
	}
	return pairs
}
