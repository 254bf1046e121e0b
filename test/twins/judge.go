//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// margin is how much later than its twin a cluster may be healthy.
const margin = 12 * time.Second

// outcome is how one step ended for one twin.
type outcome struct {
	// healthy means that it was so from since until the end.
	healthy bool
	since   time.Duration
	// watched is how long it was observed.
	watched time.Duration
	// quietFrom is when the last thing happened that could still do harm.
	quietFrom time.Duration
	// trouble says why it was not healthy at the last look.
	trouble string
	harms   []harm
	// outOfReach is what its bystanders could not get at, at the last look.
	outOfReach []harm
}

func (o outcome) String() string {
	text := fmt.Sprintf("healthy after %.0f s", o.since.Seconds())
	if !o.healthy {
		text = fmt.Sprintf("not healthy at %.0f s (%.120s)", o.watched.Seconds(), o.trouble)
	}
	for _, h := range o.harms {
		text += ", " + string(h)
	}
	return text
}

func (o *outcome) suffer(harms ...harm) {
	o.harms = slices.Compact(slices.Sorted(slices.Values(slices.Concat(o.harms, harms))))
}

func (o outcome) lacks(h harm) bool {
	return slices.Contains(o.harms, h) || slices.Contains(o.outOfReach, h)
}

func (o outcome) laterThan(twin outcome) bool {
	return twin.healthy && (!o.healthy || o.since > twin.since+margin)
}

func (o outcome) harmedAlone(twin outcome) bool {
	return slices.ContainsFunc(o.harms, func(h harm) bool { return !twin.lacks(h) })
}

func (o outcome) losesTo(twin outcome) bool { return o.laterThan(twin) || o.harmedAlone(twin) }

type verdict string

const (
	better verdict = "better"
	same   verdict = "same"
	worse  verdict = "worse"
)

// pair is the outcomes of one step.
type pair struct {
	plain, wrapped outcome
}

// run is one play of a scenario. It ends with the first step that is lost.
type run struct {
	steps                  []pair
	operations             int
	plainLogs, wrappedLogs string
}

func (r run) last() pair { return r.steps[len(r.steps)-1] }

func (r run) lost() bool { return len(r.steps) > 0 && r.last().wrapped.losesTo(r.last().plain) }

// judge lets no gain make up for a loss.
func judge(runs []run) (result verdict, why string) {
	result = same
	var reasons []string
	for i := range runs[0].steps {
		var pairs []pair
		for _, r := range runs {
			if i < len(r.steps) {
				pairs = append(pairs, r.steps[i])
			}
		}
		for _, t := range tallies(pairs) {
			reasons = append(reasons, fmt.Sprintf("step %d: %v", i+1, t))
			if t.worse() {
				result = worse
			}
		}
	}
	if len(reasons) == 0 && slices.ContainsFunc(runs[0].steps, func(p pair) bool { return p.plain.losesTo(p.wrapped) }) {
		result = better
	}
	return result, strings.Join(reasons, "; ")
}

// late is tallied like a harm, but is none.
const late harm = "it was late"

// tally counts the runs in which each twin had one kind of loss.
type tally struct {
	loss                 harm
	plain, wrapped, runs int
}

func (t tally) String() string {
	return fmt.Sprintf("%s in %d of %d runs, and with plain Consul in %d", t.loss, t.wrapped, t.runs, t.plain)
}

func (t tally) worse() bool {
	switch {
	case t.plain > 0: // a race that plain Consul loses too
		return 2*(t.wrapped-t.plain) > t.runs
	case t.loss == late: // a busy machine can stall one run
		return t.wrapped >= min(2, t.runs)
	}
	return true
}

// tallies has each loss that consul-init alone had in some run of one step.
func tallies(pairs []pair) (all []tally) {
	var quickest, alone outcome
	for _, p := range pairs {
		if p.plain.healthy && (!quickest.healthy || p.plain.since < quickest.since) {
			quickest = p.plain
		}
		if p.wrapped.laterThan(p.plain) {
			alone.suffer(late)
		}
		alone.suffer(slices.DeleteFunc(slices.Clone(p.wrapped.harms), p.plain.lacks)...)
	}
	for _, loss := range alone.harms {
		t := tally{loss: loss, runs: len(pairs)}
		for _, p := range pairs {
			if p.plain.lacks(loss) || loss == late && p.plain.laterThan(quickest) {
				t.plain++
			}
			if slices.Contains(p.wrapped.harms, loss) || loss == late && p.wrapped.laterThan(quickest) {
				t.wrapped++
			}
		}
		all = append(all, t)
	}
	return all
}
