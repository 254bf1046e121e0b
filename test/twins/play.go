//go:build linux

package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	pollEvery = time.Second
	// settleFor is how long a cluster must stay healthy once all has happened.
	settleFor = 10 * time.Second
	// giveUpAfter is how long after the trouble a cluster may still become healthy.
	giveUpAfter = 70 * time.Second
	// oneRetry covers Consul's first retry, and a vote from autopilot.
	oneRetry = 45 * time.Second
)

// playBoth plays s in both worlds step by step, so that they share the machine's load.
func playBoth(s scenario, tools rig.Tools) (played run, err error) {
	ctx, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	var twins [2]*world
	for i, logs := range []*string{&played.plainLogs, &played.wrappedLogs} {
		if twins[i], err = newWorld(s, tools, i == 1, abort); err != nil {
			return played, err
		}
		defer func() {
			abort(nil)
			*logs = twins[i].close()
			played.operations += twins[i].operations()
		}()
	}
	if err := errors.Join(both(twins, func(w *world) error { return w.prelude(ctx) })); err != nil {
		return played, err
	}
	for i, next := range s.steps {
		plainErr, wrappedErr := both(twins, func(w *world) error { return w.ready(next) })
		if plainErr == nil && errors.Is(wrappedErr, errUnsettled) && (i > 0 || !s.adopting) {
			// That is consul-init's failure, not the rig's.
			played.steps = append(played.steps, pair{outcome{healthy: true}, outcome{trouble: wrappedErr.Error()}})
			break
		}
		if i > 0 && errors.Is(plainErr, errUnsettled) {
			break
		}
		if err := errors.Join(plainErr, wrappedErr); err != nil {
			return played, err
		}
		p, err := playStep(ctx, twins, referee{next, i+1 < len(s.steps)})
		if err != nil {
			return played, err
		}
		if played.steps = append(played.steps, p); played.lost() || !p.plain.canGoOn() || !p.wrapped.canGoOn() {
			break
		}
	}
	return played, nil
}

func both(twins [2]*world, do func(*world) error) (plainErr, wrappedErr error) {
	var wg sync.WaitGroup
	wg.Go(func() { plainErr = do(twins[0]) })
	wrappedErr = do(twins[1])
	wg.Wait()
	return plainErr, wrappedErr
}

func (o outcome) canGoOn() bool {
	return o.healthy && !slices.ContainsFunc(o.harms, harm.isLasting)
}

func playStep(ctx context.Context, twins [2]*world, r referee) (p pair, err error) {
	playing, end := context.WithCancel(ctx)
	defer end()
	var mu sync.Mutex
	err = errors.Join(both(twins, func(w *world) error {
		defer w.script.Wait()
		defer end()
		own := map[bool]*outcome{false: &p.plain, true: &p.wrapped}[w.wrapped]
		began, err := w.play(playing)
		if err != nil {
			return err
		}
		o := outcome{quietFrom: r.troubleLasts()}
		for sleep(playing, pollEvery) {
			w.look(&o, time.Since(began))
			mu.Lock()
			if *own = o; r.hasSeenEnough(p) {
				end()
			}
			mu.Unlock()
		}
		w.audit(&o)
		mu.Lock()
		defer mu.Unlock()
		*own = o
		return nil
	}))
	if r.promised && !p.wrapped.healthy {
		p.wrapped.suffer(neverHealthy)
	}
	return p, errors.Join(err, context.Cause(ctx))
}

// look brings o up to date.
func (w *world) look(o *outcome, now time.Duration) {
	if w.namesake != "" && now < w.troubleLasts()+oneRetry && !w.actors[0].hasJoined() {
		o.quietFrom = max(o.quietFrom, now)
	}
	var lost []harm
	lost, o.outOfReach = w.harms()
	o.suffer(lost...)
	err := healthy(w.members())
	if err != nil && o.healthy {
		err = healthy(w.members()) // one request that timed out is no outage
	}
	if err != nil {
		o.trouble = strings.ReplaceAll(err.Error(), "\n", ": ")
	} else if !o.healthy {
		o.since = now
	}
	o.healthy, o.watched = err == nil, now
}

// referee ends a step once more looks could not change the verdict.
type referee struct {
	step
	moreFollow bool
}

func (r referee) hasSeenEnough(p pair) bool {
	plainEnd := r.troubleLasts() + giveUpAfter
	// Plain Consul gets the whole time to come to the same harm.
	plainMayFollow := p.wrapped.harmedAlone(p.plain)
	plainMayCatchUp := r.moreFollow && !p.plain.healthy && p.plain.watched < r.troubleLasts()+oneRetry
	return r.isOver(p.plain, p.wrapped, plainEnd, plainMayFollow || plainMayCatchUp) &&
		r.isOver(p.wrapped, p.plain, plainEnd+margin, r.promised && !p.wrapped.healthy)
}

func (r referee) isOver(o, twin outcome, end time.Duration, getsAllTheTime bool) bool {
	switch {
	case slices.Contains(o.harms, strangerJoined): // nothing undoes that
		return true
	case o.healthy && !getsAllTheTime:
		return o.watched >= min(max(o.since, o.quietFrom), end)+settleFor
	case twin.healthy && !getsAllTheTime:
		return o.watched > max(twin.since+margin, o.quietFrom)
	}
	return o.watched > end
}
