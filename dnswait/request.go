package dnswait

import (
	"context"
	"sync"
	"time"
)

// request is a probe that is about to be asked.
type request struct {
	ask func(context.Context) reply
	// linger is how long it may go on once the lookup could do without it.
	linger time.Duration
}

func (p *probe) request(ask func(context.Context) reply) request {
	p.begin()
	switch {
	case p.hadAddresses.Load():
		return request{ask: ask, linger: time.Hour} // its addresses are always waited for
	case p.goesUnanswered():
		return request{ask: ask, linger: grace / 20}
	}
	return request{ask: ask, linger: grace}
}

// askBriefly makes a request whose reply the lookup can do without.
func askBriefly(ctx context.Context, r request) reply {
	ctx, cancel := context.WithTimeout(ctx, r.linger)
	defer cancel()
	return r.ask(ctx)
}

// both makes two requests. Once a reply is enough, the other may only linger,
// so that a nameserver that drops one record type holds nothing up.
func (n *network) both(ctx context.Context, first, second request, enough func(reply) bool) (a, b reply) {
	if n.options.oneAtATime {
		a = first.ask(ctx)
		if enough(a) {
			return a, askBriefly(ctx, second)
		}
		return a, second.ask(ctx)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	run := func(own, other request) reply {
		r := own.ask(ctx)
		if enough(r) {
			timer := time.AfterFunc(other.linger, cancel)
			context.AfterFunc(ctx, func() { timer.Stop() })
		}
		return r
	}
	var wg sync.WaitGroup
	wg.Go(func() { b = run(second, first) })
	a = run(first, second)
	wg.Wait()
	return a, b
}
