package gate

import (
	"context"
	"encoding/json"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/gather/voters"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Gate stands in front of one agent, from the first lookup until just before the exec.
//
// It listens on the agent's serf port. So it hears its cluster call, and a server
// can tell the other servers where its log ends for as long as Consul does not.
type Gate struct {
	local   agent.Local
	log     hclog.Logger
	started time.Time

	// calls has the address of each agent that calls the serf port.
	calls chan netip.Addr
	// voters is nil unless the rule for empty disks applies.
	voters *voters.Watch
	held   heldLog
	// gaveUp means that --on-timeout has ended that rule's wait.
	gaveUp bool
	// passed is what Wait had seen when it ended, at passedAt. It is nil if nobody was asked.
	passed   *record
	passedAt time.Time

	stop  context.CancelFunc
	loops sync.WaitGroup
}

// Shut puts the gate in front of the agent. The caller must Release it before Consul starts.
func Shut(ctx context.Context, l agent.Local, log hclog.Logger) *Gate {
	ctx, stop := context.WithCancel(ctx)
	g := &Gate{
		local:   l,
		log:     log,
		started: time.Now(),
		calls:   make(chan netip.Addr, agent.MostAsked),
		held:    heldLog{log: log},
		stop:    stop,
	}
	if !hasAnybodyToAsk(l) {
		return g
	}
	listener := gossip.Listener{Client: contact.Gossip(l), Addr: l.Network.Serf, Name: l.Config.NodeName.V, Called: g.hearCall}
	if !l.Config.Server.V {
		// Most clients have started before their port is touched.
		g.loops.Go(func() {
			if process.Sleep(ctx, time.Second) {
				listener.Listen(ctx)
			}
		})
		return g
	}

	listener.Datacenter = l.Config.Datacenter.V
	self, err := voters.Self(l)
	if err == nil {
		listener.Report, _ = json.Marshal(self) // texts and numbers always marshal
	}
	switch {
	case !l.Policy.EmptyDisk.Applies:
	case err != nil:
		log.Warn("cannot tell whether an empty disk would decide an election, so that holds this server back in no case", "reason", err)
	default:
		g.voters = voters.NewWatch(l, self)
		g.loops.Go(func() { g.voters.Run(ctx) })
	}
	g.loops.Go(func() { listener.Listen(ctx) })
	return g
}

// Release frees the agent's serf port.
func (g *Gate) Release() {
	g.stop()
	g.loops.Wait()
}

// endsWithWait releases the gate of a client, which has nothing to tell once its wait is over.
func (g *Gate) endsWithWait() {
	if !g.local.Config.Server.V {
		g.Release()
	}
}

func (g *Gate) hearCall(ip netip.Addr) {
	g.voters.AddCaller(g.serfAddrOfCaller(ip))
	select {
	case g.calls <- ip:
	default: // a caller that is dropped calls again
	}
}

// serfAddrOfCaller takes the caller to have the same serf port as this agent, since a call comes from any port.
func (g *Gate) serfAddrOfCaller(ip netip.Addr) netip.AddrPort {
	return netip.AddrPortFrom(ip, g.local.Network.Serf.Port())
}
