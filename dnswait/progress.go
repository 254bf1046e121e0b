package dnswait

import "time"

// progress is the Gate's memory of its rounds, and its decision.
type progress struct {
	need, streak int

	rounds int
	last   Round
	// good and some count the rounds in a row with need others, and with any.
	good, some int
	// aloneSince is when the present run of only-self rounds began, or -1.
	aloneSince time.Duration
	evidence   Evidence
}

func (p *progress) add(round Round, elapsed time.Duration) {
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

// building reports whether a streak is under way, which is worth quick rounds.
func (p *progress) building() bool {
	return p.good > 0 || p.some > 0 && p.some < p.streak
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
