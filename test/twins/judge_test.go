//go:build linux

package main

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

const lostVote harm = "a lost its vote"

// after is a twin that became healthy after so many seconds.
func after(seconds int, harms ...harm) outcome {
	return outcome{healthy: true, since: time.Duration(seconds) * time.Second, harms: harms}
}

func (o outcome) heldFor(seconds int) outcome {
	o.held = time.Duration(seconds) * time.Second
	return o
}

func (o outcome) rightlyHeldFor(seconds int) outcome {
	o.ruleWait = time.Duration(seconds) * time.Second
	return o.heldFor(seconds)
}

func versus(plain, wrapped outcome) pair { return pair{plain: plain, wrapped: wrapped} }

func (p pair) promising(h harm) pair {
	p.promised = []harm{h}
	return p
}

func (p pair) unableToPrevent(h harm) pair {
	p.beyondRule = []harm{h}
	return p
}

// replays returns so many plays against the control. The first few of each twin have h.
func replays(plays int, h harm, wrapped, control int) []pair {
	pairs := slices.Repeat([]pair{versus(after(2), after(2))}, plays)
	for i := range wrapped {
		pairs[i].wrapped = after(2, h)
	}
	for i := range control {
		pairs[i].plain = after(2, h)
	}
	return pairs
}

// secondSteps makes each pair the second step of a run.
func secondSteps(pairs ...pair) []run {
	var runs []run
	for _, p := range pairs {
		runs = append(runs, run{steps: []pair{versus(after(2), after(2)), p}})
	}
	return runs
}

func TestVerdicts(t *testing.T) {
	var never outcome
	even := versus(after(2), after(2))
	slow := versus(after(2), after(32).heldFor(5))
	plainSlow := versus(after(32), after(2))
	hurt := versus(after(2), after(2, lostVote))
	bothLose := versus(after(2, dataLost), after(2, dataLost))
	merged := versus(after(2), outcome{harms: []harm{foreignJoined}})
	withItsDisks := versus(never, after(2, lostWithItsDisks)).unableToPrevent(lostWithItsDisks)
	racy := replays(19, lostVote, 5, 5)

	// Each pair is the second step of one run.
	expect := func(name string, want verdict, control []pair, plain ...pair) {
		t.Helper()
		got := judge(evidence{againstPlain: secondSteps(plain...), againstControl: secondSteps(control...)})
		if got.verdict != want {
			t.Errorf("%s: %s (%s), want %s", name, got.verdict, got.why, want)
		}
		if got.verdict != same && !strings.HasPrefix(got.why, "step 2: ") {
			t.Errorf("%s: the reason %q does not name step 2", name, got.why)
		}
	}
	expect("12 s later", same, nil, versus(after(2), after(14)))
	expect("13 s later, after a wait", late, nil, versus(after(2), after(15).heldFor(5)))
	expect("13 s later, with no wait", stalled, nil, versus(after(2), after(15).heldFor(1)))
	expect("13 s sooner", better, nil, versus(after(15), after(2)))
	expect("never", stalled, nil, versus(after(90), never))
	expect("only with consul-init", better, nil, versus(never, after(90)))
	expect("neither", same, nil, versus(never, never))
	expect("one stall", same, nil, slow, even, even, even, even)
	expect("two stalls", late, nil, slow, even, slow, even, even)
	expect("a delay that both risk", same, nil, slow, plainSlow, slow, even, even)
	expect("a wait for an empty disk", same, nil, versus(after(2), after(50).rightlyHeldFor(40)))
	expect("and more", late, nil, versus(after(2), after(55).rightlyHeldFor(40)))

	expect("the same harm", same, nil, bothLose)
	expect("a harm is spared", better, nil, versus(after(2, dataLost), after(2)))
	expect("plain Consul cannot be used", better, nil, versus(outcome{outOfReach: []harm{lostVote}}, after(2, lostVote)))
	expect("a promise binds, whatever plain Consul suffers", harmed, nil, bothLose.promising(dataLost))
	expect("or the control", harmed, append(racy, bothLose.promising(dataLost)), hurt)
	expect("a server that nobody could see", unpreventable, nil, bothLose.unableToPrevent(dataLost))
	expect("a write on lost disks alone", unpreventable, nil, withItsDisks)

	expect("as often as the control", race, replays(20, lostVote, 9, 9), hurt)
	expect("more often, within chance", race, replays(20, lostVote, 10, 5), hurt)
	expect("beyond chance", harmed, replays(20, lostVote, 12, 5), hurt)
	expect("the control never has it", harmed, replays(20, lostVote, 0, 0), hurt)
	expect("sooner, at a cost", harmed, replays(20, dataLost, 1, 0), versus(after(60), after(2, dataLost)))
	expect("another harm", harmed, replays(20, dataLost, 9, 9), versus(after(2, dataLost), after(2, foreignJoined)))
	expect("a merge is not late as well", race, replays(20, foreignJoined, 20, 20), merged)
	expect("harm only in a replay", harmed, replays(20, lostVote, 0, 0), slow, even, hurt, even, even)
	expect("a race does not excuse lateness", late, replays(20, lostVote, 3, 3), slow, slow, hurt, even, even)
	expect("a rare harm beside the race", race, append(racy, versus(after(2), after(2, "a lost its lock"))), hurt)
	expect("but no lost write", harmed, append(racy, versus(after(2), after(2, dataLost))), hurt)
	expect("too few replays", unplayed, racy, hurt)
	expect("enough of them to know", harmed, replays(14, lostVote, 14, 0), hurt)
}

func TestNoFurtherPlayUndoesHarm(t *testing.T) {
	first := secondSteps(versus(after(2), after(2, lostVote)))
	isHarmed := func(pairs []pair) bool {
		return judge(evidence{againstPlain: first, againstControl: secondSteps(pairs...)}).verdict == harmed
	}
	for plays := range controlPlays {
		for wrapped := range plays + 1 {
			for control := range plays + 1 {
				soFar := replays(plays, lostVote, wrapped, control)
				kindest := replays(controlPlays-plays, lostVote, 0, controlPlays-plays)
				if isHarmed(soFar) != isHarmed(slices.Concat(soFar, kindest)) {
					t.Errorf("%d against %d in %d plays: the rest changes the verdict", wrapped, control, plays)
				}
			}
		}
	}
}

func TestChanceRaisesFewFalseAlarms(t *testing.T) {
	for _, rate := range []float64{0.05, 0.2, 0.5, 0.8} {
		odds := func(harmed int) float64 {
			spared := controlPlays - harmed
			return choose(controlPlays, harmed) * math.Pow(rate, float64(harmed)) * math.Pow(1-rate, float64(spared))
		}
		var alarms float64
		for wrapped := range controlPlays + 1 {
			for control := range controlPlays + 1 {
				if beyondChance(wrapped, control, controlPlays) {
					alarms += odds(wrapped) * odds(control)
				}
			}
		}
		if alarms == 0 || alarms > significance {
			t.Errorf("twins that are both harmed at a rate of %v differ beyond chance at a rate of %v", rate, alarms)
		}
	}
}

func TestControlPlaysAreDueForTheLastHarmedStep(t *testing.T) {
	even := versus(after(2), after(2))
	e := evidence{againstPlain: secondSteps(even)}
	if plays, _ := e.controlPlaysDue(); plays != 0 {
		t.Errorf("%d plays are due without harm", plays)
	}

	e.againstPlain = secondSteps(versus(after(2), after(2, lostVote)))
	e.againstControl = append(secondSteps(even, even), run{steps: []pair{even}})
	if plays, steps := e.controlPlaysDue(); plays != 18 || steps != 2 {
		t.Errorf("%d plays of %d steps are due, want 18 of 2", plays, steps)
	}
}

func TestWholeRuns(t *testing.T) {
	for _, c := range []struct {
		verdict    verdict
		count, all int
		held       bool
	}{
		{verdict: late, count: 6, all: 300, held: true},
		{verdict: late, count: 7, all: 300},
		{verdict: late, count: 1, all: 12},
		{verdict: race, count: 20, all: 300, held: true},
		{verdict: unpreventable, count: 20, all: 300, held: true},
		{verdict: stalled, count: 1, all: 300},
		{verdict: unplayed, count: 1, all: 300},
		{verdict: harmed, count: 1, all: 300},
	} {
		namesOf := map[verdict][]string{same: make([]string, c.all-c.count), c.verdict: make([]string, c.count)}
		if got := promiseHeld(namesOf); got != c.held {
			t.Errorf("%d %s of %d: held is %v", c.count, c.verdict, c.all, got)
		}
	}
}

func TestPromises(t *testing.T) {
	wipe := step{event: serverRestarts, disk: wiped}
	noDNS := step{event: serverRestarts, disk: wiped, phases: []phase{{fault: absent, lasts: time.Second}}}
	expect := func(name string, entries entries, next step, h harm, want bool) {
		t.Helper()
		s := scenario{entries: entries, dnsMode: sound}
		if got := slices.Contains(s.promisedAgainst(next), h); got != want {
			t.Errorf("%s: promised is %v", name, got)
		}
	}
	expect("a merge with data", headless, step{event: serverRestarts, disk: kept}, foreignJoined, true)
	expect("a merge with an empty disk", headless, wipe, foreignJoined, false)
	expect("a merge at the first start", headless, step{event: formation}, foreignJoined, false)
	expect("a write beside an empty disk", headless, wipe, dataLost, true)
	expect("among lost disks", literals, step{event: disksLost}, dataLost, true)
	expect("with only a seed to ask", seedName, step{event: disksLost}, dataLost, false)
	expect("without DNS", headless, noDNS, dataLost, false)
}
