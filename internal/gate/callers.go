package gate

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/agent"
)

// callers listens on the agent's serf port while DNS gives only strangers. A
// cluster that remembers the agent pings it or reconnects, and plain Consul
// would be pulled in that way.
type callers struct {
	heard     chan netip.Addr
	cancel    context.CancelFunc
	listeners sync.WaitGroup
}

// await listens until stop, and waits a second for a caller.
func (c *callers) await(ctx context.Context, l agent.Local) (netip.AddrPort, bool) {
	if c.heard == nil {
		c.listen(ctx, l)
	}
	select {
	case ip := <-c.heard:
		// A call comes from any port, so the caller is taken to be set up like this agent.
		return netip.AddrPortFrom(ip, l.Network.Serf.Port()), true
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
	return netip.AddrPort{}, false
}

func (c *callers) listen(ctx context.Context, l agent.Local) {
	c.heard = make(chan netip.Addr, 2)
	ctx, c.cancel = context.WithCancel(ctx)
	hear := func(ip netip.Addr, called bool) {
		if called {
			c.heard <- ip
		}
	}
	c.listeners.Go(func() { hear(l.Gossip().AwaitCall(ctx, l.Network.Serf)) })
	c.listeners.Go(func() { hear(l.Gossip().AwaitPing(ctx, l.Network.Serf, l.Config.NodeName.V)) })
}

// stop returns once the port is free.
func (c *callers) stop() {
	if c.cancel != nil {
		c.cancel()
		c.listeners.Wait()
		c.heard, c.cancel = nil, nil
	}
}
