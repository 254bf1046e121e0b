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
		if last = round; streak.Full() {
			return Steady, last, nil
		}
	}
	return TimedOut, last, context.Cause(ctx)
}

// Rounds yields each round, and the streak after it, until ctx ends. A round
// that is cut short says nothing about DNS, so only the first is yielded then.
func (g Gate) Rounds(ctx context.Context) iter.Seq2[Round, Streak] {
	return func(yield func(Round, Streak) bool) {
		if g.Interval = cmp.Or(g.Interval, DefaultInterval); g.Lookup == nil {
			g.Lookup = NewResolver(SystemConfig()).Lookup
		}
		streak := Streak{Need: cmp.Or(g.Need, 1), Length: cmp.Or(g.Streak, DefaultStreak)}
		widening := backoff.NewExponentialBackOff(
			backoff.WithInitialInterval(max(g.Interval*3/2, time.Millisecond)),
			backoff.WithMultiplier(2),
			backoff.WithRandomizationFactor(1.0/3),
			backoff.WithMaxInterval(max(cmp.Or(g.MaxInterval, time.Second)*3/4, g.Interval*3/2)),
			backoff.WithMaxElapsedTime(0),
		)
		for first := true; ; first = false {
			round := Resolve(ctx, g.Lookup, g.Peers, g.IsSelf)
			if streak = streak.After(round); ctx.Err() != nil && !first || !yield(round, streak) {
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
