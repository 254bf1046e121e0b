package lifecycle

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Wait blocks until the goal is met. A timeout of zero means never.
func (a *Connection) Wait(ctx context.Context, goal Goal, timeout time.Duration, log hclog.Logger) error {
	const reminder = 10 * time.Second
	waiting := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	lastCause := watchCause(waiting, log)
	defer lastCause()
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(time.Second), backoff.WithMaxElapsedTime(0))
	var last *exit.Error
	var loggedAt time.Time
	lacking := "leader"
	for waiting.Err() == nil {
		leader, lacks, why := a.attempt(waiting, goal)
		if why == nil && (waiting.Err() == nil || last == nil) {
			if leader != "" {
				log.Info("the cluster has a leader", "leader", leader)
			}
			if goal.CanStop {
				log.Info("the agent can stop")
			}
			return nil
		}
		if waiting.Err() != nil && last != nil {
			break
		}
		if last == nil || why.Cause != last.Cause || time.Since(loggedAt) > reminder {
			log.Info("waiting for a " + lacks + ": " + why.Cause)
			loggedAt = time.Now()
		}
		last, lacking = why, lacks
		process.Sleep(waiting, pauses.NextBackOff())
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if last == nil {
		last = a.unavailable(askDoctor, "gave no answer in time")
	}
	if cause := lastCause(); cause != "" && lacking == "leader" {
		return exit.Errorf(exit.Unavailable, askDoctorForFix, "no leader within %v: %s; %s", timeout, last.Cause, cause)
	}
	return exit.Errorf(exit.Unavailable, last.Fix, "no %s within %v: %s", lacking, timeout, last.Cause)
}

// attempt asks once. If the goal is not met, it says what is lacking and why.
func (a *Connection) attempt(ctx context.Context, goal Goal) (leader, lacks string, why *exit.Error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	a.found = nil // the agent may have restarted
	if goal.Voter || !goal.CanStop {
		if leader, why = a.leader(ctx); why != nil {
			return "", "leader", why
		}
		if why, _ = a.membership(ctx, leader); why != nil {
			return "", "place in the cluster", why
		}
		if goal.Voter {
			if why = a.standing(ctx, leader).why; why != nil {
				return "", "vote", why
			}
		}
		if why = a.works(ctx); why != nil {
			return "", "leader", why
		}
	}
	if goal.CanStop {
		why = a.canStop(ctx)
	}
	return leader, "quorum without this agent", why
}

// findCause says why there is no leader, or returns "" if it cannot tell.
func findCause(ctx context.Context) string {
	local, err := observe.Find(nil, nil)
	if err != nil {
		return ""
	}
	cluster, err := observe.Beside(ctx, local)
	if err != nil {
		return ""
	}
	for _, f := range diagnosis.Judge(cluster) {
		if f.Status == finding.StatusFail && f.Code != finding.NoLeader && f.Code != finding.NoFaultTolerance {
			return f.Message
		}
	}
	return ""
}

const askDoctorForFix = "Run `consul-init doctor` beside the agent for the fix."

// watchCause logs each new cause. The function that it returns ends the watch,
// and gives the last one. A look asks every server, so the pauses are long.
func watchCause(ctx context.Context, log hclog.Logger) (stop func() string) {
	ctx, cancel := context.WithCancel(ctx)
	// An election needs no explaining, so the first look comes after one could have ended.
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(3*time.Second), backoff.WithMultiplier(2), backoff.WithMaxInterval(time.Minute), backoff.WithMaxElapsedTime(0))
	var last atomic.Pointer[string]
	last.Store(new(string))
	go func() {
		for process.Sleep(ctx, pauses.NextBackOff()) {
			if cause := findCause(ctx); ctx.Err() == nil && cause != *last.Swap(&cause) && cause != "" {
				log.Warn("there is no leader: " + cause + ". " + askDoctorForFix)
			}
		}
	}()
	return func() string {
		cancel()
		return *last.Load()
	}
}
