package lifecycle

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/exit"
)

// Wait blocks until the agent knows a leader. A timeout of zero means never.
func (a *Agent) Wait(ctx context.Context, timeout time.Duration, log hclog.Logger) error {
	const attemptTimeout, reminder = 3 * time.Second, 10 * time.Second
	waiting := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(0))
	var last *exit.Error
	var loggedAt time.Time
	for waiting.Err() == nil {
		attempt, cancel := context.WithTimeout(waiting, attemptTimeout)
		leader, why := a.leader(attempt)
		cancel()
		if why == nil {
			log.Info("the cluster has a leader", "leader", leader)
			return nil
		}
		if waiting.Err() != nil && last != nil {
			break
		}
		if last == nil || why.Cause != last.Cause || time.Since(loggedAt) > reminder {
			log.Info("waiting for a leader: " + why.Cause)
			loggedAt = time.Now()
		}
		last = why
		select {
		case <-waiting.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if last == nil {
		last = a.unavailable(askDoctor, "gave no answer in time")
	}
	return exit.Errorf(exit.Unavailable, last.Fix, "no leader within %v: %s", timeout, last.Cause)
}
