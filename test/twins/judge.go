//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	// controlPlays is how often a step that seems harmed is played with consul-init, and with the control.
	controlPlays = 20
	// latePlays is how often a scenario that seems late is played in all.
	latePlays = 5
	// shortestWait is the least patience of the gate. A shorter hold is an ordinary start.
	shortestWait = 2 * time.Second
	// latePerHundred is how many scenarios in 100 may be late.
	latePerHundred = 2
)

type verdict string

const (
	better verdict = "better"
	same   verdict = "same"
	// unpreventable is a loss that the rule for empty disks cannot prevent.
	unpreventable verdict = "unpreventable"
	// race is harm that the control suffers as often.
	race verdict = "race"
	// late is later health, after a wait. stalled is the same with no wait to account for it.
	late    verdict = "late"
	stalled verdict = "stalled"
	// unplayed stands in for a verdict when the rig itself failed.
	unplayed verdict = "unplayed"
	// harmed is harm of consul-init's own.
	harmed verdict = "harmed"
)

// verdicts go from best to worst. No gain makes up for a loss, so a scenario gets the worst that applies.
var verdicts = []verdict{better, same, unpreventable, race, late, stalled, unplayed, harmed}

// finding is a verdict with its reason.
type finding struct {
	verdict verdict
	why     string
}

// evidence is all plays of one scenario.
type evidence struct {
	// againstPlain begins with the first play.
	againstPlain []run
	// againstControl is counted without the play that raised the suspicion, which was picked for its harm.
	againstControl []run
}

// judge weighs the evidence, step by step. It says harmed only if no further play could change that.
func judge(e evidence) finding {
	var findings []finding
	for i := range e.againstPlain[0].steps {
		plain := pairsAt(i, e.againstPlain)
		control := pairsAt(i, e.againstControl)
		all := slices.Concat(
			judgePromises(slices.Concat(plain, control)),
			judgeHarms(suspectedHarms(plain), control),
			judgeLateness(plain),
			judgeFirstPlay(plain[0]),
		)
		for _, f := range all {
			findings = append(findings, finding{verdict: f.verdict, why: fmt.Sprintf("step %d: %s", i+1, f.why)})
		}
	}
	if len(findings) == 0 {
		return finding{verdict: same}
	}

	worst := slices.MaxFunc(findings, func(a, b finding) int {
		return slices.Index(verdicts, a.verdict) - slices.Index(verdicts, b.verdict)
	})
	var reasons []string
	for _, f := range findings {
		if f.verdict != better || worst.verdict == better {
			reasons = append(reasons, f.why)
		}
	}
	return finding{verdict: worst.verdict, why: strings.Join(reasons, "; ")}
}

// pairsAt returns the outcomes of step i, in the runs that got so far.
func pairsAt(i int, runs []run) []pair {
	var pairs []pair
	for _, r := range runs {
		if i < len(r.steps) {
			pairs = append(pairs, r.steps[i])
		}
	}
	return pairs
}

// seemsLate reports whether the first play calls for more against plain Consul.
func (e evidence) seemsLate() bool {
	return slices.ContainsFunc(e.againstPlain[0].steps, pair.late)
}

// controlPlaysDue returns how many plays against the control are missing, and how many steps they need.
func (e evidence) controlPlaysDue() (plays, steps int) {
	for i := range slices.Backward(e.againstPlain[0].steps) {
		if len(suspectedHarms(pairsAt(i, e.againstPlain))) > 0 {
			return controlPlays - len(pairsAt(i, e.againstControl)), i + 1
		}
	}
	return 0, 0
}

func judgePromises(pairs []pair) []finding {
	var broken outcome
	for _, p := range pairs {
		broken.suffer(p.brokenPromises()...)
	}
	var findings []finding
	for _, h := range broken.harms {
		findings = append(findings, finding{verdict: harmed, why: string(h) + ", which consul-init promises to prevent"})
	}
	return findings
}

// suspectedHarms are those that consul-init alone had in some play, and that the control may explain.
func suspectedHarms(pairs []pair) []harm {
	var suspected outcome
	for _, p := range pairs {
		isPromised := func(h harm) bool { return slices.Contains(p.promised, h) }
		suspected.suffer(slices.DeleteFunc(p.wrapped.harmsBeyond(p.plain), isPromised)...)
	}
	return suspected.harms
}

// judgeHarms takes the plays against the control. Each play that is missing counts in consul-init's favour.
func judgeHarms(suspected []harm, pairs []pair) []finding {
	pairs = pairs[:min(len(pairs), controlPlays)]
	missing := controlPlays - len(pairs)
	all := outcome{harms: suspected}
	for _, p := range pairs {
		all.suffer(p.wrapped.harmsBeyond(p.plain)...)
	}

	var findings []finding
	for _, h := range all.harms {
		wrapped := count(pairs, func(p pair) bool { return slices.Contains(p.wrapped.harms, h) })
		control := count(pairs, func(p pair) bool { return p.plain.lacks(h) })
		isSuspected := slices.Contains(suspected, h)
		// So many plays turn up rare races on either side. Only the gravest of those need the control's example.
		needsExample := isSuspected || h.isLasting()

		f := finding{why: fmt.Sprintf("%s in %d of %d replays, and in the control in %d", h, wrapped, len(pairs), control)}
		switch {
		case beyondChance(wrapped, control+missing, controlPlays):
			f.verdict = harmed
		case needsExample && control+missing == 0:
			f.verdict = harmed
		case isSuspected && missing > 0:
			f.verdict = unplayed
		default:
			f.verdict = race
		}
		findings = append(findings, f)
	}
	return findings
}

// judgeLateness measures against plain Consul's quickest play, so that its own slow plays count as late too.
func judgeLateness(pairs []pair) []finding {
	if !slices.ContainsFunc(pairs, pair.late) {
		return nil
	}
	pairs = slices.DeleteFunc(slices.Clone(pairs), pair.ruined)
	quickest := quickestPlain(pairs)
	plain := count(pairs, func(p pair) bool { return p.plain.laterThan(quickest) })
	wrapped := count(pairs, func(p pair) bool { return p.wrapped.laterThan(quickest) })
	afterWait := count(pairs, func(p pair) bool { return p.wrapped.laterThan(quickest) && p.wrapped.held >= shortestWait })

	isLate := wrapped >= min(2, len(pairs)) // a busy machine can stall one play
	if plain > 0 {                          // a race that plain Consul loses too
		isLate = 2*(wrapped-plain) > len(pairs)
	}
	why := fmt.Sprintf("late in %d of %d plays, %d of them after a wait, and with plain Consul in %d",
		wrapped, len(pairs), afterWait, plain)
	switch {
	case !isLate:
		return []finding{{verdict: same, why: why}}
	case 2*afterWait >= wrapped:
		return []finding{{verdict: late, why: why}}
	default:
		return []finding{{verdict: stalled, why: why}}
	}
}

// judgeFirstPlay finds what needs no replay.
func judgeFirstPlay(p pair) []finding {
	var findings []finding
	for _, h := range p.wrapped.harmsAmong(p.beyondRule) {
		findings = append(findings, finding{verdict: unpreventable, why: string(h)})
	}
	if p.plain.losesTo(p.wrapped) {
		findings = append(findings, finding{verdict: better, why: "plain Consul was " + p.plain.String()})
	}
	return findings
}

func count(pairs []pair, matches func(pair) bool) int {
	n := 0
	for _, p := range pairs {
		if matches(p) {
			n++
		}
	}
	return n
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

// promiseHeld judges a whole run, by the scenarios that got each verdict.
func promiseHeld(namesOf map[verdict][]string) bool {
	total := 0
	for _, names := range namesOf {
		total += len(names)
	}
	failed := len(namesOf[harmed]) + len(namesOf[stalled]) + len(namesOf[unplayed])
	return failed == 0 && 100*len(namesOf[late]) <= latePerHundred*total
}
