package dnswait

import (
	"time"

	"github.com/cenkalti/backoff/v4"
)

// progress is the Gate's memory of its rounds, and its decision.
type progress struct {
	need, streak int

	rounds int
	last   Round
	// good and some count the rounds in a row with need others, and with any.
	good, some int
	// broken is set once a streak has been lost.
	broken bool
	// aloneSince is when the present run of only-self rounds began, or -1.
	aloneSince time.Duration
	evidence   Evidence
}

func (p *progress) add(round Round, elapsed time.Duration) {
	p.broken = p.broken || p.good > 0 && len(round.Others) < p.need
	p.good = extend(p.good, len(round.Others) >= p.need)
	p.some = extend(p.some, len(round.Others) > 0)
	switch {
	case !round.OnlySelf():
		p.aloneSince = -1
	case p.rounds > 0 && p.aloneSince < 0:
		p.aloneSince = elapsed
	}
	p.rounds++
	p.last = round
}

func extend(streak int, good bool) int {
	if good {
		return streak + 1
	}
	return 0
}

// pause returns the time until the next round.
func (p *progress) pause(interval time.Duration, widening backoff.BackOff) time.Duration {
	switch building := p.good > 0 || p.some > 0 && p.some < p.streak; {
	case !building:
		return widening.NextBackOff()
	case p.broken:
		// DNS that has flapped must stay up for longer to be believed.
		return 2 * interval
	}
	return interval
}

// verdict returns TimedOut while the gate stays shut.
func (p *progress) verdict(patience, elapsed time.Duration) Verdict {
	switch {
	case p.good >= p.streak:
		return Steady
	case p.evidence == OpenNow, p.evidence == OneIsEnough && p.some >= p.streak:
		return Confirmed
	case patience == 0 || elapsed < patience:
		return TimedOut
	case p.some >= p.streak:
		return Relaxed
	case p.rounds > 0 && p.aloneSince >= 0 && elapsed-p.aloneSince >= patience:
		return Seed
	}
	return TimedOut
}
