package dnswait

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/miekg/dns"
)

// send makes one query. If it gives up early, the socket goes on listening. A
// late reply is kept, and makes the next query wait longer.
func (p *probe) send(ctx context.Context, route *route, e effort) reply {
	// A single poll does not hold a round up for a nameserver whose last slow reply was a no.
	worthWaiting := e != once || route.gaveAddresses.Load()
	expectSlow := route.slow.Load() && worthWaiting
	hadAddresses := p.hadAddresses.Load()
	wait := p.waitFor(e, expectSlow)

	listening, hangUp := context.WithTimeout(context.WithoutCancel(ctx), p.timeout())
	q := &pendingQuery{
		route:     route,
		via:       route.via,
		sent:      time.Now(),
		replies:   make(chan reply),
		abandoned: make(chan struct{}),
	}
	defer close(q.abandoned)
	go func() {
		defer hangUp()
		p.exchangeAndDeliver(listening, q)
	}()

	select {
	case r := <-q.replies:
		if !errors.Is(r.err, errTimeout) {
			return r
		}
	case <-time.After(wait):
	case <-ctx.Done():
	}

	// Only what was set before this query is cleared. An earlier query's late reply may have set it since.
	if expectSlow {
		route.slow.Store(false)
	}
	if hadAddresses {
		p.hadAddresses.Store(false)
	}
	p.network.setSilent(route.serverAndType, true)
	if !p.network.reserveLateSocket(listening) {
		hangUp()
	}
	if q.sawJunk.Load() {
		return reply{err: errMalformed}
	}
	return reply{err: errTimeout}
}

// pendingQuery is a query on its way. It may outlive the call of send that made it.
type pendingQuery struct {
	route   *route
	via     transport
	sent    time.Time
	replies chan reply
	// abandoned is closed once send has returned.
	abandoned chan struct{}
	// sawJunk means that a datagram came that was no reply to the query.
	sawJunk atomic.Bool
}

// exchangeAndDeliver notes what the reply tells of the nameserver. It hands
// the reply to send or, if send has given up, keeps it for a later lookup.
func (p *probe) exchangeAndDeliver(ctx context.Context, q *pendingQuery) {
	r := exchange(ctx, q.route.server, q.via, p.question, func() { q.sawJunk.Store(true) })
	r.delay = time.Since(q.sent)
	r.route = q.route

	slow := r.delay > quickTimeout/2
	if !errors.Is(r.err, errTimeout) {
		useful := r.conclusive() || errors.Is(r.err, errTruncated)
		q.route.slow.Store(slow && useful)
		q.route.gaveAddresses.Store(r.found())
		p.hadAddresses.Store(r.found())
		p.network.setSilent(q.route.serverAndType, false)
	}

	late := false
	select {
	case q.replies <- r:
	case <-q.abandoned:
		late = slow
	}
	if r.conclusive() {
		p.late.put(r, q.sent, late)
	}
}

// timeout is how long Consul would listen for a reply.
func (p *probe) timeout() time.Duration {
	if p.qtype == dns.TypeANY {
		return 2 * time.Second // memberlist's, whatever resolv.conf says
	}
	return p.network.queryTimeout()
}

// waitFor returns how long a lookup waits for a reply before it goes on without one.
func (p *probe) waitFor(e effort, expectSlow bool) time.Duration {
	retriesA := e == withRetries && p.qtype == dns.TypeA
	switch {
	case e == fullTimeout || expectSlow:
		return p.timeout()
	case p.goesUnanswered() && !retriesA:
		// A round takes as long as its slowest name, so a hopeless query gets little time.
		return grace
	}
	return quickTimeout
}

// goesUnanswered reports whether such queries have been going unanswered.
func (p *probe) goesUnanswered() bool {
	return !p.hadAddresses.Load() && p.network.isSilent(p.routes[p.current].serverAndType)
}
