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

// suffer adds harms. The list stays sorted, and has each harm once.
func (o *outcome) suffer(harms ...harm) {
	all := slices.Concat(o.harms, harms)
	slices.Sort(all)
	o.harms = slices.Compact(all)
}

// lacks reports whether the twin has to do without what h is about, for good or for now.
func (o outcome) lacks(h harm) bool {
	return slices.Contains(o.harms, h) || slices.Contains(o.outOfReach, h)
}

func (o outcome) laterThan(twin outcome) bool {
	if !twin.healthy {
		return false
	}
	return !o.healthy || o.since > twin.since+margin
}

// harmsBeyond returns the harms of o that twin was spared.
func (o outcome) harmsBeyond(twin outcome) []harm {
	return slices.DeleteFunc(slices.Clone(o.harms), twin.lacks)
}

func (o outcome) harmedAlone(twin outcome) bool { return len(o.harmsBeyond(twin)) > 0 }

func (o outcome) losesTo(twin outcome) bool { return o.laterThan(twin) || o.harmedAlone(twin) }

// canGoOn reports whether another step may follow.
func (o outcome) canGoOn() bool {
	return o.healthy && !slices.ContainsFunc(o.harms, harm.isLasting)
}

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

// judge weighs all runs of a scenario, step by step. No gain makes up for a loss.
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
	plainLost := slices.ContainsFunc(runs[0].steps, func(p pair) bool { return p.plain.losesTo(p.wrapped) })
	if plainLost && len(reasons) == 0 {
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
func tallies(pairs []pair) []tally {
	var wrappedOnly outcome
	for _, p := range pairs {
		if p.wrapped.laterThan(p.plain) {
			wrappedOnly.suffer(late)
		}
		wrappedOnly.suffer(p.wrapped.harmsBeyond(p.plain)...)
	}

	var all []tally
	for _, loss := range wrappedOnly.harms {
		all = append(all, count(loss, pairs))
	}
	return all
}

// count measures lateness against plain Consul's quickest run, so that its own slow runs count as late too.
func count(loss harm, pairs []pair) tally {
	quickest := quickestPlain(pairs)
	t := tally{loss: loss, runs: len(pairs)}
	for _, p := range pairs {
		plainHasIt := p.plain.lacks(loss)
		wrappedHasIt := slices.Contains(p.wrapped.harms, loss)
		if loss == late {
			plainHasIt = p.plain.laterThan(quickest)
			wrappedHasIt = p.wrapped.laterThan(quickest)
		}
		if plainHasIt {
			t.plain++
		}
		if wrappedHasIt {
			t.wrapped++
		}
	}
	return t
}

// quickestPlain returns an unhealthy outcome if plain Consul was healthy in no run.
func quickestPlain(pairs []pair) outcome {
	var quickest outcome
	for _, p := range pairs {
		if !p.plain.healthy {
			continue
		}
		if !quickest.healthy || p.plain.since < quickest.since {
			quickest = p.plain
		}
	}
	return quickest
}
