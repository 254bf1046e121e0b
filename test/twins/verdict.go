//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// margin is how much later than its twin a cluster may be healthy.
const margin = 25 * time.Second

// outcome is how one twin ended.
type outcome struct {
	// healthy means that it was so from since until the end.
	healthy bool
	since   time.Duration
	// watched is how long it was observed.
	watched time.Duration
	// trouble says why it was not healthy at the last look.
	trouble string
	harms   []harm
	// outOfReach is what its bystanders could not get at, at the last look.
	outOfReach []harm
	logs       string
}

func (o outcome) String() string {
	text := fmt.Sprintf("healthy after %.0f s", o.since.Seconds())
	if !o.healthy {
		text = fmt.Sprintf("not healthy at %.0f s", o.watched.Seconds())
	}
	for _, h := range o.harms {
		text += ", " + string(h)
	}
	return text
}

// shortfalls lists the ways in which o is worse than its twin.
func (o outcome) shortfalls(twin outcome) (reasons []string) {
	switch {
	case !twin.healthy:
	case !o.healthy:
		reasons = append(reasons, "it is not healthy: "+o.trouble)
	case o.since > twin.since+margin:
		reasons = append(reasons, fmt.Sprintf("it is healthy %.0f s later", (o.since-twin.since).Seconds()))
	}
	for _, h := range o.harms {
		if !slices.Contains(twin.harms, h) && !slices.Contains(twin.outOfReach, h) {
			reasons = append(reasons, string(h))
		}
	}
	return reasons
}

type verdict string

const (
	better verdict = "better"
	same   verdict = "same"
	worse  verdict = "worse"
)

// pair is the outcomes of one scenario.
type pair struct {
	plain, wrapped outcome
}

// judge lets no gain make up for a loss.
func (p pair) judge() (_ verdict, why string) {
	if reasons := p.wrapped.shortfalls(p.plain); len(reasons) > 0 {
		return worse, strings.Join(reasons, "; ")
	}
	if len(p.plain.shortfalls(p.wrapped)) > 0 {
		return better, ""
	}
	return same, ""
}
