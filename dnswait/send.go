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
	timeout := p.network.queryTimeout()
	if p.qtype == dns.TypeANY {
		timeout = 2 * time.Second // memberlist's, whatever resolv.conf says
	}
	// A slow no is not worth holding a round up for.
	wait, wasSlow, hadAddresses := quickTimeout, route.slow.Load() && (e != once || route.gave.Load()), p.hadAddresses.Load()
	switch {
	case e == fullTimeout || wasSlow:
		wait = timeout
	case p.goesUnanswered() && (e != withRetries || p.qtype != dns.TypeA):
		// A round is as slow as its slowest name.
		wait = grace
	}
	listening, hangUp := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	replies, returned, via, start := make(chan reply), make(chan struct{}), route.via, time.Now()
	defer close(returned)
	var junk atomic.Bool
	go func() {
		defer hangUp()
		r := exchange(listening, route.server, via, p.question, func() { junk.Store(true) })
		r.delay, r.route = time.Since(start), route
		slow, missed := r.delay > quickTimeout/2, false
		if !errors.Is(r.err, errTimeout) {
			route.slow.Store(slow && (r.conclusive() || errors.Is(r.err, errTruncated)))
			route.gave.Store(r.found())
			p.hadAddresses.Store(r.found())
			p.network.setSilent(route.serverAndType, false)
		}
		select {
		case replies <- r:
		case <-returned:
			missed = true
		}
		if r.conclusive() {
			p.late.put(r, start, slow && missed)
		}
	}()
	select {
	case r := <-replies:
		if !errors.Is(r.err, errTimeout) {
			return r
		}
	case <-time.After(wait):
	case <-ctx.Done():
	}
	// What an earlier query's late reply has taught in the meantime stays.
	if wasSlow {
		route.slow.Store(false)
	}
	if hadAddresses {
		p.hadAddresses.Store(false)
	}
	p.network.setSilent(route.serverAndType, true)
	select {
	case p.network.listening <- struct{}{}:
		context.AfterFunc(listening, func() { <-p.network.listening })
	default:
		hangUp()
	}
	if junk.Load() {
		return reply{err: errMalformed}
	}
	return reply{err: errTimeout}
}

// goesUnanswered reports whether such queries have been going unanswered.
func (p *probe) goesUnanswered() bool {
	return !p.hadAddresses.Load() && p.network.isSilent(p.routes[p.current].serverAndType)
}
