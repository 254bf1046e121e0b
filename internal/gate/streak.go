package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/consul-init/consul-init/dnswait"
)

// errSlowStreak ends a wait whose streak is short in rounds, but long in time.
var errSlowStreak = errors.New("the streak has lasted long enough")

// slowStreak times a streak from when its first answer was asked for.
type slowStreak struct {
	// limit is the age that is enough. Zero means none.
	limit time.Duration
	began time.Time

	mu sync.Mutex
	// delay is that of the slowest answer in the present round.
	delay time.Duration
}

func (s *slowStreak) watch(lookup dnswait.LookupFunc) dnswait.LookupFunc {
	return func(ctx context.Context, name string) dnswait.Answer {
		answer := lookup(ctx, name)
		if answer.Err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.delay = max(s.delay, answer.Delay)
		}
		return answer
	}
}

// isLongEnough must be called after every round.
func (s *slowStreak) isLongEnough(streak int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if streak == 1 {
		s.began = time.Now().Add(-s.delay)
	}
	s.delay = 0
	return streak > 0 && s.limit > 0 && time.Since(s.began) > s.limit
}
