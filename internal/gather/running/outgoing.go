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
	return findOutgoingAmong(Processes(), request)
}

func findOutgoingAmong(processes []Process, request agent.Request) Outgoing {
	if len(processes) == 0 {
		return Outgoing{}
	}
	request.Disable = true // only the settings are wanted
	next, err := onhost.ReadFacts(machine.Local(), request)
	if err != nil {
		return Outgoing{}
	}

	serfPort := netip.AddrPortFrom(netip.IPv4Unspecified(), uint16(next.Config.SerfLANPort.V))
	snapshot := datadir.SerfSnapshot(next.Config.DataDir.V)
	for _, p := range processes {
		held, err := machine.HoldingsOf(p.PID)
		if err != nil {
			continue
		}
		holdsDataAndPort := held.HasOpen(snapshot) && held.Listens(serfPort)
		if holdsDataAndPort || p.wasStartedWith(next.Command.Args) {
			return Outgoing{PID: p.PID, Holdings: held}
		}
	}
	return Outgoing{}
}

// wasStartedWith reports whether the process has these arguments after `consul agent`, and this working directory.
func (p Process) wasStartedWith(args []string) bool {
	here, _ := os.Getwd()
	if len(args) == 0 || p.place() != (place{dir: here}) {
		return false
	}

	own := p.Command[2:]
	if slices.Equal(own, args) {
		return true
	}
	// `consul-init run` puts a flag for the generated config ahead of the user's.
	return len(own) > 0 && slices.Equal(own[1:], args)
}

// IsAt reports whether the agent is the member at addr.
func (o Outgoing) IsAt(l agent.Local, addr netip.AddrPort) bool {
	if slices.Contains(l.Network.Local, addr.Addr()) && o.Listens(addr) {
		return true
	}
	// Behind NAT the host does not have the address, but the agent's data remembers it.
	return addr == l.Disk.V.Remembered.Self && o.HasOpen(datadir.SerfSnapshot(l.Config.DataDir.V))
}

// Gone returns what the peers will say once the agent has ended.
func (o Outgoing) Gone(l agent.Local, peers agent.Peers) agent.Peers {
	if peers.Survey == nil {
		return peers
	}
	for _, member := range []*agent.ProbedMember{peers.Survey.Namesake, peers.Survey.Holder} {
		if member != nil && o.IsAt(l, member.Addr) {
			member.Presence = gossip.Absent
		}
	}
	return peers
}

// LeftOut returns the cluster without the agent, which would otherwise be counted as well as its successor.
func (o Outgoing) LeftOut(l agent.Local, c diagnosis.Cluster) diagnosis.Cluster {
	// The first agent is the successor, which may have the same address.
	others := slices.DeleteFunc(c.Agents[1:], func(a diagnosis.ObservedAgent) bool { return o.IsAt(l, a.Addr) })
	c.Agents = c.Agents[:1+len(others)]
	return c
}
