package dnswait

import (
	"cmp"
	"context"
	"iter"
	"net/netip"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// The defaults of a Gate.
const (
	DefaultStreak   = 10
	DefaultInterval = 50 * time.Millisecond
)

// Gate waits until enough other agents have resolved in enough rounds in a row.
type Gate struct {
	// Lookup is by default that of the system's resolv.conf.
	Lookup LookupFunc
	Peers  []Peer
	// IsSelf recognises the caller's own address. It may be nil.
	IsSelf func(netip.AddrPort) bool
	// Need is how many other agents make a round good, by default 1. A negative number asks for none.
	Need int
	// Streak is how many good rounds in a row open the gate, by default 10.
	Streak int
	// Interval is the pause while a streak builds, by default 50 ms. Any other pause
	// widens, with jitter, up to MaxInterval, which is a second unless it is set.
	Interval, MaxInterval time.Duration
	// Timeout ends Wait. Zero means never.
	Timeout time.Duration
}

// Verdict says how a wait ended.
type Verdict int

// The verdicts.
const (
	TimedOut Verdict = iota
	Steady           // Need agents resolved Streak times in a row
)

// Wait returns the verdict and the last round. Its only error is the cause of
// ctx's end.
func (g Gate) Wait(ctx context.Context) (Verdict, Round, error) {
	waiting := ctx
	if g.Timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, g.Timeout)
		defer cancel()
	}
	var last Round
	for round, streak := range g.Rounds(waiting) {
		last = round
		if streak.Full() {
			return Steady, last, nil
		}
	}
	return TimedOut, last, context.Cause(ctx)
}

// Rounds yields each round, and the streak after it, until ctx ends. A round
// that is cut short says nothing about DNS, so only the first is yielded then.
func (g Gate) Rounds(ctx context.Context) iter.Seq2[Round, Streak] {
	return func(yield func(Round, Streak) bool) {
		g.Interval = cmp.Or(g.Interval, DefaultInterval)
		if g.Lookup == nil {
			g.Lookup = NewResolver(SystemConfig()).Lookup
		}
		streak := Streak{Need: cmp.Or(g.Need, 1), Length: cmp.Or(g.Streak, DefaultStreak)}
		widening := g.wideningPauses()

		for first := true; ; first = false {
			round := Resolve(ctx, g.Lookup, g.Peers, g.IsSelf)
			streak = streak.After(round)
			cutShort := ctx.Err() != nil
			if cutShort && !first {
				return
			}
			if !yield(round, streak) {
				return
			}

			pause := g.Interval
			if streak.Count == 0 || streak.Full() {
				pause = widening.NextBackOff()
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	}
}

// wideningPauses doubles from pause to pause. Each is a third more or less than its
// mean, at random, so the means are chosen to keep it between Interval and MaxInterval.
func (g Gate) wideningPauses() backoff.BackOff {
	firstMean := g.Interval * 3 / 2
	lastMean := cmp.Or(g.MaxInterval, time.Second) * 3 / 4
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(max(firstMean, time.Millisecond)),
		backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(1.0/3),
		backoff.WithMaxInterval(max(lastMean, firstMean)),
		backoff.WithMaxElapsedTime(0),
	)
}
