//go:build linux

package main

import (
	"context"
	"errors"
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
func playBoth(s scenario, tools rig.Tools) (run, error) {
	ctx, abort := context.WithCancelCause(context.Background())
	defer abort(nil)
	plain, err := newWorld(s, tools, false, abort)
	if err != nil {
		return run{}, err
	}
	wrapped, err := newWorld(s, tools, true, abort)
	if err != nil {
		return run{plainLogs: plain.close()}, err
	}

	steps, err := twins{plain: plain, wrapped: wrapped}.play(ctx, s)

	abort(nil) // ends the traffic
	played := run{steps: steps}
	played.wrappedLogs = wrapped.close()
	played.plainLogs = plain.close()
	played.operations = plain.operations() + wrapped.operations()
	return played, err
}

// play stops after a step that consul-init has lost, or that leaves either cluster unfit for another.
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

		p, err := t.playStep(ctx, &referee{step: next, moreFollow: i+1 < len(s.steps)})
		if err != nil {
			return played, err
		}
		played = append(played, p)
		if p.wrapped.losesTo(p.plain) || !p.plain.canGoOn() || !p.wrapped.canGoOn() {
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
	if r.promised && !p.wrapped.healthy {
		p.wrapped.suffer(neverHealthy)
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

	lost, outOfReach := w.harms()
	o.suffer(lost...)
	o.outOfReach = outOfReach

	err := healthy(w.members())
	if err != nil && o.healthy {
		err = healthy(w.members()) // one request that timed out is no outage
	}
	if err != nil {
		o.trouble = strings.ReplaceAll(err.Error(), "\n", ": ")
	} else if !o.healthy {
		o.since = now
	}
	o.healthy = err == nil
	o.watched = now
}
