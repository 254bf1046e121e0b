package dnswait

import (
	"context"
)

// candidate is one step of Consul's search: A and AAAA for a full name, or
// memberlist's ANY query over TCP, which has no second probe.
type candidate struct {
	main, v6 *probe
}

// direct reports whether c is memberlist's own query.
func (c *candidate) direct() bool { return c.v6 == nil }

// ask spends the effort on each probe for which worth is true, and one query on any other.
func (c *candidate) ask(ctx context.Context, e effort, worth func(*probe) bool) reply {
	if e == lateReplyFirst {
		if r, complete := c.takeLateReply(); complete {
			return r
		}
	}
	request := func(p *probe) request {
		own := once
		if worth(p) {
			own = e
		}
		return p.request(func(ctx context.Context) reply { return p.ask(ctx, own) })
	}
	if c.direct() {
		return request(c.main).ask(ctx)
	}
	decides := func(r reply) bool { return r.found() || r.absent() }
	v4, v6 := c.main.network.both(ctx, request(c.main), request(c.v6), decides)
	return merge(v4, v6)
}

// has reports whether p is one of c's probes.
func (c *candidate) has(p *probe) bool { return p == c.main || p == c.v6 }

func everyProbe(*probe) bool      { return true }
func gaveAddresses(p *probe) bool { return p.hadAddresses.Load() }
