package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agent"
)

// errSlowStreak ends a wait whose streak is short in rounds, but long in time.
var errSlowStreak = errors.New("the streak has lasted long enough")

const signDespiteFlapping signOfCluster = "a peer answers, although its name comes and goes"

// streakClock tells when a full streak is no longer worth waiting for, should a peer answer.
type streakClock struct {
	policy agent.Policy
	// started is the start of the wait.
	started time.Time

	mu sync.Mutex
	// began is when the first answer of the latest streak was asked for.
	began time.Time
	// delay is that of the slowest answer in the present round.
	delay  time.Duration
	broken bool
}

func (c *streakClock) watch(lookup dnswait.LookupFunc) dnswait.LookupFunc {
	return func(ctx context.Context, name string) dnswait.Answer {
		answer := lookup(ctx, name)
		if answer.Err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.delay = max(c.delay, answer.Delay)
		}
		return answer
	}
}

// isUp must be called after every round.
func (c *streakClock) isUp(streak int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if streak == 1 {
		c.began = time.Now().Add(-c.delay)
	}
	c.delay, c.broken = 0, c.broken || streak == 0 && !c.began.IsZero()
	past := func(since time.Time, limit time.Duration) bool { return limit > 0 && time.Since(since) > limit }
	return streak > 0 && past(c.began, c.policy.LongEnough) || c.broken && past(c.started, c.policy.Settles)
}

// cause says why the gate opens.
func (c *streakClock) cause() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broken {
		return signDespiteFlapping
	}
	return errSlowStreak
}
