package onhost

import (
	"errors"
	"io/fs"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// readPorts tries each of the agent's listeners.
func readPorts(network machine.Network, f agent.Facts) agent.Fact[agent.Ports] {
	if f.Skips(agent.CheckAddress) {
		return agent.Fact[agent.Ports]{Err: &machine.Unknown{Why: "was not looked at", Source: "--skip"}}
	}
	if unknown, is := network.(*machine.Unknown); is {
		return agent.Fact[agent.Ports]{Err: unknown}
	}
	var ports agent.Ports
	for _, listener := range f.Network.Listeners {
		err := network.TryListen(listener.Addr, listener.UDP)
		switch {
		case neterr.InUse(err):
			ports.Busy = append(ports.Busy, listener)
		case neterr.NotLocal(err):
			ports.NotLocal = append(ports.NotLocal, listener)
		case errors.Is(err, fs.ErrPermission):
			ports.Denied = append(ports.Denied, listener)
		}
	}
	return agent.Fact[agent.Ports]{V: ports}
}
