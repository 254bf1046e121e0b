package running

import (
	"net/netip"
	"os"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// Outgoing is the running agent that a restart would end. The zero value is none.
type Outgoing struct {
	PID int
	machine.Holdings
}

// FindOutgoing returns the agent whose place the requested one is to take. Its
// files may have been edited since it started, so they cannot tell which it is.
func FindOutgoing(request agent.Request) Outgoing {
	processes := Processes()
	if len(processes) == 0 {
		return Outgoing{}
	}
	request.Disable = true // only the settings are wanted
	next, err := onhost.ReadFacts(machine.Local(), request)
	if err != nil {
		return Outgoing{}
	}
	serfPort := netip.AddrPortFrom(netip.IPv4Unspecified(), uint16(next.Config.SerfLANPort.V))
	for _, p := range processes {
		held, err := machine.HoldingsOf(p.PID)
		if err == nil && (p.wasStartedWith(next.Command.Args) || held.HasOpen(datadir.SerfSnapshot(next.Config.DataDir.V)) && held.Listens(serfPort)) {
			return Outgoing{p.PID, held}
		}
	}
	return Outgoing{}
}

// wasStartedWith allows for the generated config, which `run` puts ahead of the user's flags.
func (p Process) wasStartedWith(args []string) bool {
	own, at := p.Command[2:], p.place()
	here, _ := os.Getwd()
	return len(args) > 0 && at == place{dir: here} && (slices.Equal(own, args) || len(own) > 0 && slices.Equal(own[1:], args))
}

// IsAt reports whether the agent is the member at addr. Behind NAT its host does not have that address, but its data remembers it.
func (o Outgoing) IsAt(l agent.Local, addr netip.AddrPort) bool {
	return slices.Contains(l.Network.Local, addr.Addr()) && o.Listens(addr) ||
		addr == l.Disk.V.Memory.Self && o.HasOpen(datadir.SerfSnapshot(l.Config.DataDir.V))
}

// Gone returns what the peers will say once the agent has ended.
func (o Outgoing) Gone(l agent.Local, peers agent.Peers) agent.Peers {
	if peers.Survey == nil {
		return peers
	}
	for _, s := range []*agent.ProbedMember{peers.Survey.Namesake, peers.Survey.Holder} {
		if s != nil && o.IsAt(l, s.Addr) {
			s.Presence = gossip.Absent
		}
	}
	return peers
}

// LeftOut returns the cluster without the agent, which would else count beside its successor.
func (o Outgoing) LeftOut(l agent.Local, c diagnosis.Cluster) diagnosis.Cluster {
	others := slices.DeleteFunc(c.Agents[1:], func(a diagnosis.ObservedAgent) bool { return o.IsAt(l, a.Addr) })
	c.Agents = c.Agents[:1+len(others)]
	return c
}
