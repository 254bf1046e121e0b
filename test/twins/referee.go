//go:build linux

package main

import (
	"slices"
	"sync"
	"time"
)

const (
	// settleFor is how long a cluster must stay healthy once all has happened.
	settleFor = 10 * time.Second
	// giveUpAfter is how long after the trouble a cluster may still become healthy.
	giveUpAfter = 70 * time.Second
	// oneRetry covers Consul's first retry, and a vote from autopilot.
	oneRetry = 45 * time.Second
)

// referee keeps both twins' outcomes of one step, and tells when more looks could not change the verdict.
type referee struct {
	step
	moreFollow bool

	mu     sync.Mutex
	latest pair
}

// note takes what is known of w so far.
func (r *referee) note(w *world, o outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w.wrapped {
		r.latest.wrapped = o
	} else {
		r.latest.plain = o
	}
}

func (r *referee) outcomes() pair {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

func (r *referee) hasSeenEnough() bool {
	p := r.outcomes()
	if len(p.brokenPromises()) > 0 {
		return true
	}
	plainEnd := r.troubleEnds() + giveUpAfter

	// Plain Consul gets the whole time to come to a harm that consul-init has come to.
	plainMayFollow := p.wrapped.harmedAlone(p.plain)
	// A further step needs both twins healthy, so plain Consul gets time for its retry.
	plainMayCatchUp := r.moreFollow && !p.plain.healthy && p.plain.watched < r.troubleEnds()+oneRetry
	promiseIsOpen := r.promised && !p.wrapped.healthy

	plainIsFinal := p.plain.isFinal(p.wrapped, plainEnd, plainMayFollow || plainMayCatchUp)
	wrappedIsFinal := p.wrapped.isFinal(p.plain, plainEnd+margin, promiseIsOpen || p.wrapped.heldByRule)
	return plainIsFinal && wrappedIsFinal
}

// isFinal reports whether o has been watched for long enough. With fullTime, that is until end.
func (o outcome) isFinal(twin outcome, end time.Duration, fullTime bool) bool {
	switch {
	case slices.Contains(o.harms, foreignJoined): // nothing undoes that
		return true
	case fullTime:
		return o.watched > end
	case o.healthy:
		calmSince := min(max(o.since, o.quietFrom), end)
		return o.watched >= calmSince+settleFor
	case twin.healthy: // past the margin it is late, whatever follows
		return o.watched > max(o.dueBy(twin), o.quietFrom)
	default:
		return o.watched > end
	}
}
