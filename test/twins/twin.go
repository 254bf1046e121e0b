//go:build linux

package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	pollEvery = time.Second
	// settleFor is how long a cluster must stay healthy once all has happened.
	settleFor = 10 * time.Second
	// giveUpAfter is how long after the fault a cluster may still become healthy.
	giveUpAfter = 100 * time.Second
	// namesakeJoinsWithin covers the gate's timeout, or Consul's first retry.
	namesakeJoinsWithin = 45 * time.Second
)

// playBoth plays s in both worlds at once, so that they share the machine's load.
func playBoth(s scenario, tools rig.Tools) (p pair, err error) {
	var plainEnd, wrappedEnd atomic.Pointer[outcome]
	var plainErr error
	var wg sync.WaitGroup
	wg.Go(func() {
		p.plain, plainErr = playTwin(s, tools, false, &wrappedEnd)
		plainEnd.Store(&p.plain)
	})
	p.wrapped, err = playTwin(s, tools, true, &plainEnd)
	wrappedEnd.Store(&p.wrapped)
	wg.Wait()
	if errors.Is(err, errNoPrelude) && !s.adopting && plainErr == nil {
		// That is consul-init's failure, not the rig's.
		return pair{outcome{healthy: true, logs: p.plain.logs}, outcome{trouble: err.Error(), logs: p.wrapped.logs}}, nil
	}
	return p, errors.Join(plainErr, err)
}

// playTwin sees how its twin ended once that is known.
func playTwin(s scenario, tools rig.Tools, wrapped bool, twin *atomic.Pointer[outcome]) (o outcome, err error) {
	ctx, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	w, err := newWorld(s, tools, wrapped, abort)
	if err != nil {
		return o, err
	}
	defer func() {
		abort(nil)
		o.logs = w.close()
	}()
	if err := w.prelude(ctx); err != nil {
		return o, err
	}
	untouched, err := w.cast()
	if err != nil {
		return o, err
	}
	bystanders, err := w.noteHoldings(untouched)
	if err != nil {
		return o, err
	}
	began, err := w.play(ctx)
	if err != nil {
		return o, err
	}
	o = w.observe(ctx, began, bystanders, twin)
	return o, context.Cause(ctx)
}

// observe looks at the cluster until more looks could not change the verdict.
func (w *world) observe(ctx context.Context, began time.Time, bystanders []bystander, twin *atomic.Pointer[outcome]) (o outcome) {
	// quietFrom is when the last thing happened that could still do harm.
	quietFrom := w.faultLasts
	for sleep(ctx, pollEvery) {
		now := time.Since(began)
		if w.namesake != "" && now < w.faultLasts+namesakeJoinsWithin && !w.actors[0].hasJoined() {
			quietFrom = max(quietFrom, now)
		}
		var lost []harm
		lost, o.outOfReach = w.harms(bystanders)
		err := healthy(w.members())
		if err != nil && o.healthy {
			err = healthy(w.members()) // one request that timed out is no outage
		}
		switch {
		case err != nil:
			o.trouble = strings.ReplaceAll(err.Error(), "\n", ": ")
		case !o.healthy:
			if o.since = now; w.lostData() {
				lost = append(lost, dataLost)
			}
		}
		o.healthy, o.watched, o.harms = err == nil, now, append(o.harms, lost...)
		slices.Sort(o.harms)
		o.harms = slices.Compact(o.harms)
		if w.decided(o, twin.Load(), quietFrom) {
			break
		}
	}
	return o
}

// decided takes a nil twin for one that is still playing.
func (w *world) decided(o outcome, twin *outcome, quietFrom time.Duration) bool {
	limit := w.faultLasts + giveUpAfter
	if w.wrapped {
		limit += margin
	}
	switch {
	case slices.Contains(o.harms, strangerJoined): // nothing undoes that
		return true
	case !w.wrapped && twin != nil && !containsAll(o.harms, twin.harms):
		// Plain Consul gets the whole time to come to the same harm.
		return o.watched > limit
	case o.healthy:
		return o.watched >= min(max(o.since, quietFrom), limit)+settleFor
	case twin != nil && twin.healthy:
		return o.watched > max(twin.since+margin, w.faultLasts)
	}
	return o.watched > limit
}

func containsAll(harms, wanted []harm) bool {
	return !slices.ContainsFunc(wanted, func(h harm) bool { return !slices.Contains(harms, h) })
}
