//go:build linux

package main

import (
	"fmt"
	"slices"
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

	// held is the longest that consul-init kept a member from starting.
	held time.Duration
	// ruleWait is the longest wait that the rule for empty disks required. heldByRule means that one goes on.
	ruleWait   time.Duration
	heldByRule bool
}

func (o outcome) String() string {
	text := fmt.Sprintf("healthy after %.0f s", o.since.Seconds())
	if !o.healthy {
		text = fmt.Sprintf("not healthy at %.0f s (%.120s)", o.watched.Seconds(), o.trouble)
	}
	if o.held >= shortestWait {
		text += fmt.Sprintf(", held for %.0f s", o.held.Seconds())
	}
	if o.ruleWait > 0 {
		text += fmt.Sprintf(", %.0f s for an empty disk", o.ruleWait.Seconds())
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
	return !o.healthy || o.since > o.dueBy(twin)
}

// dueBy is when o must be healthy, beside a healthy twin.
func (o outcome) dueBy(twin outcome) time.Duration { return twin.since + margin + o.ruleWait }

func (o outcome) harmsAmong(harms []harm) []harm {
	return slices.DeleteFunc(slices.Clone(o.harms), func(h harm) bool { return !slices.Contains(harms, h) })
}

// harmsBeyond returns the harms of o that twin was spared. A write that went with its disks is no twin's doing.
func (o outcome) harmsBeyond(twin outcome) []harm {
	return slices.DeleteFunc(slices.Clone(o.harms), func(h harm) bool { return h == lostWithItsDisks || twin.lacks(h) })
}

func (o outcome) harmedAlone(twin outcome) bool { return len(o.harmsBeyond(twin)) > 0 }

func (o outcome) losesTo(twin outcome) bool { return o.laterThan(twin) || o.harmedAlone(twin) }

// canGoOn reports whether another step may follow.
func (o outcome) canGoOn() bool {
	return o.healthy && !slices.ContainsFunc(o.harms, harm.isLasting)
}

// pair is the outcomes of one step. In a play against the control, plain is the control's.
type pair struct {
	plain, wrapped outcome
	// promised are the harms that consul-init must prevent, and beyondRule the losses that it cannot.
	promised, beyondRule []harm
}

func (p pair) brokenPromises() []harm { return p.wrapped.harmsAmong(p.promised) }

// ruined reports whether consul-init's twin alone has a lasting harm. That says more than when it was healthy.
func (p pair) ruined() bool {
	return slices.ContainsFunc(p.wrapped.harmsBeyond(p.plain), harm.isLasting)
}

func (p pair) late() bool { return p.wrapped.laterThan(p.plain) && !p.ruined() }

func (p pair) lost() bool { return p.wrapped.losesTo(p.plain) || len(p.brokenPromises()) > 0 }

// run is one play of a scenario.
type run struct {
	steps                  []pair
	operations             int
	plainLogs, wrappedLogs string
}

// troubled reports whether consul-init's twin was late or came to harm, or its opponent did.
func (r run) troubled() bool {
	return slices.ContainsFunc(r.steps, func(p pair) bool {
		return p.lost() || p.plain.losesTo(p.wrapped) || len(p.wrapped.harms) > 0
	})
}

func (r run) lost() bool { return slices.ContainsFunc(r.steps, pair.lost) }
