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

const pollEvery = time.Second

// twins are the two worlds of one run.
type twins struct {
	plain, wrapped *world
}

// playBoth plays s in both worlds step by step, so that they share the machine's load.
// With an error it still returns what was played, and the logs.
func playBoth(ctx context.Context, s scenario, tools rig.Tools, against opponent) (run, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	plain, err := newWorld(s, tools, false, abort)
	if err != nil {
		return run{}, err
	}
	wrapped, err := newWorld(s, tools, true, abort)
	if err != nil {
		return run{plainLogs: plain.close()}, err
	}

	plain.isControl = against == theControl

	steps, err := twins{plain: plain, wrapped: wrapped}.play(ctx, s)

	abort(nil) // ends the traffic
	played := run{steps: steps}
	played.wrappedLogs = wrapped.close()
	played.plainLogs = plain.close()
	played.operations = plain.operations() + wrapped.operations()
	return played, err
}

// play stops after a step that leaves either cluster unfit for another, or that consul-init has lost to plain Consul.
func (t twins) play(ctx context.Context, s scenario) ([]pair, error) {
	plainErr, wrappedErr := t.both(func(w *world) error { return w.setUp(ctx) })
	if err := errors.Join(plainErr, wrappedErr); err != nil {
		return nil, err
	}

	var played []pair
	for i, next := range s.steps {
		plainErr, wrappedErr := t.both(func(w *world) error { return w.ready(next) })
		consulInitHasRun := i > 0 || !s.adopting
		switch {
		case plainErr == nil && errors.Is(wrappedErr, errUnsettled) && consulInitHasRun:
			// That is consul-init's failure, not the rig's.
			lost := pair{plain: outcome{healthy: true}, wrapped: outcome{trouble: wrappedErr.Error()}}
			return append(played, lost), nil
		case i > 0 && errors.Is(plainErr, errUnsettled):
			// The earlier steps stand, and this one has nothing to be compared with.
			return played, nil
		case plainErr != nil || wrappedErr != nil:
			return played, errors.Join(plainErr, wrappedErr)
		}

		t.wrapped.starts = newStarts()
		t.plain.starts = t.wrapped.starts
		p, err := t.playStep(ctx, &referee{
			step:       next,
			moreFollow: i+1 < len(s.steps),
			latest:     pair{promised: s.promisedAgainst(next), beyondRule: s.beyondTheRule(next)},
		})
		if err != nil {
			return played, err
		}
		played = append(played, p)
		lostToPlain := p.lost() && !t.plain.isControl
		if lostToPlain || !p.plain.canGoOn() || !p.wrapped.canGoOn() {
			break
		}
	}
	return played, nil
}

// both runs do in the two worlds at once.
func (t twins) both(do func(*world) error) (plainErr, wrappedErr error) {
	var wg sync.WaitGroup
	wg.Go(func() { plainErr = do(t.plain) })
	wg.Go(func() { wrappedErr = do(t.wrapped) })
	wg.Wait()
	return plainErr, wrappedErr
}

func (t twins) playStep(ctx context.Context, r *referee) (pair, error) {
	playing, end := context.WithCancel(ctx)
	defer end()
	plainErr, wrappedErr := t.both(func(w *world) error {
		err := w.playEvent(playing, r, end)
		end() // if one twin has failed, the other need not go on
		w.background.Wait()
		return err
	})

	p := r.outcomes()
	merged := slices.Contains(p.wrapped.harms, foreignJoined) // which is judged by itself, and rules health out
	if r.promised && !p.wrapped.healthy && !merged {
		p.wrapped.suffer(neverHealthy)
	}
	if p.wrapped.heldByRule && p.wrapped.watched > r.troubleEnds()+giveUpAfter {
		p.wrapped.suffer(stillHeld)
	}
	return p, errors.Join(plainErr, wrappedErr, context.Cause(ctx))
}

// playEvent begins the event, and looks at the cluster until ctx ends. It calls end once r has seen enough.
func (w *world) playEvent(ctx context.Context, r *referee, end context.CancelFunc) error {
	began, err := w.beginEvent(ctx)
	if err != nil {
		return err
	}
	o := outcome{quietFrom: w.troubleEnds()}
	for sleep(ctx, pollEvery) {
		w.look(&o, time.Since(began))
		r.note(w, o)
		if r.hasSeenEnough() {
			end()
		}
	}
	w.audit(&o)
	r.note(w, o)
	return nil
}

// look brings o up to date.
func (w *world) look(o *outcome, now time.Duration) {
	// A namesake that has not joined may still do so at Consul's first retry, and do harm then.
	if w.namesake != "" && now < w.troubleEnds()+oneRetry && !w.actors[0].hasJoined() {
		o.quietFrom = max(o.quietFrom, now)
	}

	known, err := registrations(w.members())
	if err != nil && o.healthy {
		known, err = registrations(w.members()) // one request that timed out is no outage
	}
	lost, outOfReach := w.harms(known)
	o.suffer(lost...)
	o.outOfReach = outOfReach
	w.noteWaits(o)
	// A cluster that has lost a write may have no leader to ask at the end.
	if w.event == disksLost && !slices.Contains(o.harms, dataLost) && w.ours.lostAWrite(w.serverAgents...) {
		o.suffer(dataLost)
	}

	if err != nil {
		o.trouble = strings.ReplaceAll(err.Error(), "\n", ": ")
	} else if !o.healthy {
		o.since = now
	}
	o.healthy = err == nil
	o.watched = now
}
