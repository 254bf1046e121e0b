package dnswait

import (
	"context"
	"slices"
	"sync"
	"time"
)

// lateReplies keeps a probe's newest reply if that came after the lookup had given
// up on it. Asking a slow nameserver again would double the wait.
type lateReplies struct {
	// notify, which may be nil, is told of each late reply with addresses.
	notify chan<- struct{}

	mu sync.Mutex
	// sent is when the newest query that has a reply went out.
	sent time.Time
	// unseen is that reply, if it was late and no lookup has taken it.
	unseen *reply
}

// put drops r if a later query has been answered already.
func (b *lateReplies) put(r reply, sent time.Time, late bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if sent.Before(b.sent) {
		return
	}
	b.sent = sent
	if !late {
		b.unseen = nil
		return
	}
	b.unseen = &r
	if r.found() {
		select {
		case b.notify <- struct{}{}:
		default:
		}
	}
}

// peek gives a timeout unless a reply has come within maxAge.
func (b *lateReplies) peek(maxAge time.Duration) reply {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unseen == nil || time.Since(b.sent)-b.unseen.delay > maxAge {
		return reply{err: errTimeout}
	}
	return *b.unseen
}

func (b *lateReplies) clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unseen = nil
}

// takeLateReply also turns the probe to the nameserver that gave addresses.
func (p *probe) takeLateReply() reply {
	r := p.late.peek(p.network.queryTimeout())
	p.late.clear()
	if r.found() {
		p.current = slices.Index(p.routes, r.route)
	}
	return r
}

// takeLateReply reports whether late replies say all that asking c would.
func (c *candidate) takeLateReply() (_ reply, complete bool) {
	main := c.main.takeLateReply()
	if c.direct() {
		return main, main.conclusive()
	}
	v6 := c.v6.takeLateReply()
	r := merge(main, v6)
	bothConclusive := main.conclusive() && v6.conclusive()
	return r, r.found() || r.absent() || bothConclusive
}

// untilLateAddresses returns a context that ends once a late reply has brought
// addresses, and a function that ends it and says whether one has.
func (s *search) untilLateAddresses(ctx context.Context) (_ context.Context, stop func() (heard bool)) {
	ctx, cancel := context.WithCancel(ctx)
	heard := make(chan bool, 1)
	go func() {
		defer cancel()
		select {
		case <-s.lateAddresses:
			heard <- true
		case <-ctx.Done():
			heard <- false
		}
	}()
	return ctx, func() bool {
		cancel()
		return <-heard
	}
}

// takeLateAddresses reports whether a late reply has brought addresses since the last call.
func (s *search) takeLateAddresses() bool {
	select {
	case <-s.lateAddresses:
		return true
	default:
		return false
	}
}
