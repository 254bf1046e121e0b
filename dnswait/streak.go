package dnswait

// Streak counts the rounds in a row that gave enough other agents.
type Streak struct {
	// Need is how many other agents make a round good, and Length how many good rounds make a streak.
	Need, Length int
	// Count is the good rounds since the last bad one.
	Count int
}

// After returns the streak with one more round.
func (s Streak) After(round Round) Streak {
	s.Count++
	if len(round.Others) < s.Need {
		s.Count = 0
	}
	return s
}

// Full reports whether the streak has its length, which is at least one round.
func (s Streak) Full() bool { return s.Count >= max(s.Length, 1) }
