//go:build linux

package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// opponent is what consul-init's twin runs.
type opponent string

const (
	plainConsul opponent = "plain"
	// theControl is plain Consul, with each agent started at the moment at which consul-init execs its twin.
	theControl opponent = "control"
)

// stagger spreads the first plays out, since starting a cluster takes the most CPU.
const stagger = time.Second

// trial collects the evidence on one scenario.
type trial struct {
	scenario scenario
	tools    rig.Tools
	report   *report
	// slots has an entry for each play that runs, of any scenario.
	slots chan struct{}

	mu       sync.Mutex
	plays    int
	evidence evidence
}

func playAll(opts options, tools rig.Tools) *report {
	r := &report{options: opts, began: time.Now(), namesOf: map[verdict][]string{}}
	slots := make(chan struct{}, opts.parallel)
	var wg sync.WaitGroup
	for _, s := range opts.scenarios {
		slots <- struct{}{}
		t := &trial{scenario: s, tools: tools, report: r, slots: slots}
		wg.Go(func() { r.conclude(s, t.decide()) })
		time.Sleep(stagger)
	}
	wg.Wait()
	return r
}

// decide plays the scenario as often as its verdict needs. The caller has taken a slot for the first play.
func (t *trial) decide() finding {
	err := t.play(context.Background(), plainConsul, len(t.scenario.steps))
	<-t.slots
	if err != nil {
		return finding{verdict: unplayed, why: err.Error()}
	}

	if t.evidence.seemsLate() {
		if err := t.replay(plainConsul, latePlays-1, len(t.evidence.againstPlain[0].steps)); err != nil {
			return finding{verdict: unplayed, why: err.Error()}
		}
	}
	// A play that ends before the step in question says nothing of it, so another takes its place.
	for spare := 2 * controlPlays; spare > 0 && !t.isHarmed(); {
		plays, steps := t.evidence.controlPlaysDue()
		if plays <= 0 {
			break
		}
		_ = t.replay(theControl, plays, steps) // the report has each error, and too few plays make the verdict unplayed
		spare -= plays
	}
	return judge(t.evidence)
}

// replay runs plays side by side, as far as slots are free. It drops the rest once harm is proved.
// No other verdict is safe from a further play, which may always show a new harm.
func (t *trial) replay(against opponent, plays, steps int) error {
	ctx, drop := context.WithCancel(context.Background())
	defer drop()
	errs := make([]error, plays)
	var wg sync.WaitGroup
	for i := range plays {
		wg.Go(func() {
			t.slots <- struct{}{}
			defer func() { <-t.slots }()
			if t.isHarmed() {
				return
			}
			errs[i] = t.play(ctx, against, steps)
			if t.isHarmed() {
				drop()
			}
		})
		if !t.isHarmed() {
			time.Sleep(stagger)
		}
	}
	wg.Wait()

	if t.isHarmed() {
		return nil
	}
	return errors.Join(errs...)
}

// play plays the first steps of the scenario, and adds the result to the evidence.
func (t *trial) play(ctx context.Context, against opponent, steps int) error {
	s := t.scenario
	s.steps = s.steps[:steps]
	played, err := playBoth(ctx, s, t.tools, against)
	if ctx.Err() != nil {
		return ctx.Err()
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	t.plays++
	if err := errors.Join(err, t.report.addRun(s, t.plays, against, played, err)); err != nil {
		return err
	}
	result := run{steps: played.steps} // without the logs, which are large
	if against == theControl {
		t.evidence.againstControl = append(t.evidence.againstControl, result)
	} else {
		t.evidence.againstPlain = append(t.evidence.againstPlain, result)
	}
	return nil
}

func (t *trial) isHarmed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return judge(t.evidence).verdict == harmed
}
