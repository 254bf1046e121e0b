package dnswait

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// Gate waits until enough other agents have resolved in enough rounds in a row.
type Gate struct {
	Lookup LookupFunc
	Peers  []Peer
	// IsSelf recognises the caller's own address. It may be nil.
	IsSelf func(netip.AddrPort) bool
	// Need is how many other agents make a round good.
	Need int
	// Streak is how many good rounds in a row open the gate.
	Streak int
	// Interval is the pause after a good round, and doubles once a streak has
	// been lost. After a bad round the pause widens, with jitter, up to
	// MaxInterval, which is a second unless it is set.
	Interval, MaxInterval time.Duration
	// Timeout ends the wait. Zero means never.
	Timeout time.Duration
	// Patience is how long to insist on Need. After it, a streak of one other
	// agent will do, as will having been the seed all that time. Zero means for ever.
	Patience time.Duration
	// Confirm, if set, may find better evidence than DNS. It runs beside the
	// rounds, at most once a second, with the other agents of the last one, if any.
	Confirm func(ctx context.Context, others []netip.AddrPort) Evidence
	// Observe, if set, sees each round, and the streak after it.
	Observe func(round Round, streak int)
}

// Evidence is what Gate.Confirm found.
type Evidence int

// The kinds of evidence.
const (
	NoEvidence  Evidence = iota
	OneIsEnough          // a streak of one other agent opens the gate
	OpenNow              // no streak is needed
)

// Verdict says how a wait ended.
type Verdict int

// The verdicts. All but TimedOut open the gate.
const (
	TimedOut  Verdict = iota
	Steady            // Need agents resolved Streak times in a row
	Relaxed           // one agent did, and Patience ran out
	Seed              // every name gave only the caller until Patience ran out
	Confirmed         // Confirm found evidence
)

// Wait returns the verdict and the last round. Its only error is the cause of
// ctx's end.
func (g Gate) Wait(ctx context.Context) (Verdict, Round, error) {
	start := time.Now()
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	if g.Timeout > 0 {
		var cancelTimeout context.CancelFunc
		waiting, cancelTimeout = context.WithTimeout(waiting, g.Timeout)
		defer cancelTimeout()
	}
	var patienceOver <-chan time.Time
	if g.Patience > 0 {
		patienceOver = time.After(g.Patience)
	}
	state := progress{need: g.Need, streak: max(g.Streak, 1)}
	confirmer := confirmer{confirm: g.Confirm, found: make(chan Evidence, 1)}
	pauses := widening(g.Interval, cmp.Or(g.MaxInterval, time.Second))
	nextRound := time.After(0)
	// A round runs beside this loop, so that a slow one holds no verdict up.
	var underWay <-chan Round
	defer func() {
		if cancel(); underWay != nil {
			<-underWay
		}
	}()
	for {
		// Even a first round that is cut short is all that there is to report.
		over := waiting.Done()
		if state.rounds == 0 {
			over = nil
		}
		select {
		case <-nextRound:
			underWay = g.startRound(waiting)
			continue
		case round := <-underWay:
			underWay = nil
			// A round that the deadline cut short says nothing about DNS.
			if waiting.Err() != nil && state.rounds > 0 {
				break
			}
			state.add(round, time.Since(start))
			if g.Observe != nil {
				g.Observe(round, state.good)
			}
			confirmer.offer(waiting, round.Others)
			nextRound = time.After(state.pause(g.Interval, pauses))
		case evidence := <-confirmer.found:
			confirmer.busy = false
			state.evidence = max(state.evidence, evidence)
		case <-patienceOver:
			if state.rounds == 0 {
				continue
			}
		case <-over:
		}
		if ctx.Err() != nil {
			return TimedOut, state.last, context.Cause(ctx)
		}
		if verdict := state.verdict(g.Patience, time.Since(start)); verdict != TimedOut || waiting.Err() != nil {
			return verdict, state.last, nil
		}
	}
}

func (g Gate) startRound(ctx context.Context) <-chan Round {
	result := make(chan Round, 1)
	go func() { result <- Resolve(ctx, g.Lookup, g.Peers, g.IsSelf) }()
	return result
}

// widening yields pauses that grow from interval to between half of limit and
// limit, or stay near interval if that is longer.
func widening(interval, limit time.Duration) backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(max(interval*3/2, time.Millisecond)),
		backoff.WithMultiplier(2),
		backoff.WithRandomizationFactor(1.0/3),
		backoff.WithMaxInterval(max(limit*3/4, interval*3/2)),
		backoff.WithMaxElapsedTime(0),
	)
}

// confirmer keeps at most one call of Gate.Confirm under way.
type confirmer struct {
	confirm func(context.Context, []netip.AddrPort) Evidence
	found   chan Evidence
	busy    bool
	last    time.Time
}

func (c *confirmer) offer(ctx context.Context, others []netip.AddrPort) {
	if c.confirm == nil || c.busy || time.Since(c.last) < time.Second {
		return
	}
	c.busy, c.last = true, time.Now()
	go func() { c.found <- c.confirm(ctx, others) }()
}
