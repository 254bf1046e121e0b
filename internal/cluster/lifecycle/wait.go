package lifecycle

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
)

const (
	attemptTime = 3 * time.Second
	// reminderGap is how often an unchanged reason for waiting is logged.
	reminderGap = 10 * time.Second
)

// What a wait may lack, as its messages say it.
const (
	lacksLeader     = "leader"
	lacksMembership = "place in the cluster"
	lacksVote       = "vote"
	lacksQuorum     = "quorum without this agent"
)

// outcome is the result of one attempt. If why is nil, the goal is met.
type outcome struct {
	// leader is empty if the goal needs none.
	leader string
	lacks  string
	why    *exit.Error
	// final means that waiting will not change it.
	final bool
	// outOfTime means that the time ran out before anything was learnt.
	outOfTime bool
	// votes is set if the agent was found to be a voter that has caught up.
	votes bool
}

// Wait blocks until the goal is met. A timeout of zero means never.
func (c *Connection) Wait(ctx context.Context, goal Goal, timeout time.Duration, log hclog.Logger) error {
	w := waiter{
		goal:      goal,
		timeout:   timeout,
		log:       log,
		attempt:   c.attempt,
		findCause: findCause,
		noAttempt: outcome{lacks: lacksLeader, why: c.unavailable(askDoctor, "gave no answer in time")},
	}
	return w.wait(ctx)
}

// attempt checks once whether the goal is met.
func (c *Connection) attempt(ctx context.Context, goal Goal) outcome {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	c.found = nil // the agent may have restarted

	var result outcome
	if goal.needsReadyAgent() {
		result = c.attemptReadiness(ctx, goal.Voter)
	}
	if result.why == nil && goal.CanStop {
		if stop := c.canStop(ctx); stop.why != nil {
			return stop
		}
	}
	return result
}

// attemptReadiness asks more than a probe does: for a client too, the leader must serve a read.
func (c *Connection) attemptReadiness(ctx context.Context, mustVote bool) outcome {
	leader, why := c.leader(ctx)
	if why != nil {
		return outcome{lacks: lacksLeader, why: why}
	}
	if why := c.checkMembership(ctx, leader).why; why != nil {
		return outcome{lacks: lacksMembership, why: why}
	}
	var vote readiness
	if mustVote {
		vote = c.checkVote(ctx, leader)
	}
	if vote.why != nil {
		return outcome{lacks: lacksVote, why: vote.why}
	}
	if why := c.checkLeaderWorks(ctx); why != nil {
		return outcome{lacks: lacksLeader, why: why}
	}
	return outcome{leader: leader, votes: vote.votes}
}

// waiter has the timing and the log of a wait. It reaches the agent only through its two functions.
type waiter struct {
	goal      Goal
	timeout   time.Duration
	log       hclog.Logger
	attempt   func(context.Context, Goal) outcome
	findCause func(context.Context) string
	// noAttempt is reported if the time is up before the first attempt.
	noAttempt outcome
}

func (w waiter) wait(ctx context.Context) error {
	waiting := ctx
	if w.timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, w.timeout)
		defer cancel()
	}

	causes := watchCauses(waiting, w.findCause, w.log)
	defer causes.stop()
	last := w.repeat(waiting)

	switch {
	case last.why == nil:
		w.logSuccess(last)
		return nil
	case last.final:
		return last.why
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	dependsOnOthers := last.lacks == lacksLeader || last.lacks == lacksQuorum
	if cause := causes.last(); cause != "" && dependsOnOthers {
		return exit.Errorf(exit.Unavailable, askDoctorForFix, "no %s within %v: %s; %s", last.lacks, w.timeout, last.why.Cause, cause)
	}
	return exit.Errorf(exit.Unavailable, last.why.Fix, "no %s within %v: %s", last.lacks, w.timeout, last.why.Cause)
}

// repeat makes attempts until one succeeds or is final, or ctx ends, and returns the last that counts.
func (w waiter) repeat(ctx context.Context) outcome {
	pauses := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(100*time.Millisecond),
		backoff.WithMaxInterval(time.Second),
		backoff.WithMaxElapsedTime(0),
	)
	last := w.noAttempt
	var loggedAt time.Time

	for first := true; ctx.Err() == nil; first = false {
		result := w.attempt(ctx, w.goal)
		// An attempt that was cut short says less than the one before. It may even
		// seem to succeed, since a check that gets no answer lets the agent pass.
		if ctx.Err() != nil && !first {
			break
		}
		if result.why == nil || result.final {
			return result
		}

		if first || result.why.Cause != last.why.Cause || time.Since(loggedAt) > reminderGap {
			w.log.Info("waiting for a " + result.lacks + ": " + result.why.Cause)
			loggedAt = time.Now()
		}
		last = result
		process.Sleep(ctx, pauses.NextBackOff())
	}
	return last
}

func (w waiter) logSuccess(result outcome) {
	switch {
	case result.votes:
		w.log.Info("the cluster has a leader, and this server votes and has caught up", "leader", result.leader)
	case w.goal.Voter:
		w.log.Info("the cluster has a leader, and this agent is not meant to vote", "leader", result.leader)
	case result.leader != "":
		w.log.Info("the cluster has a leader", "leader", result.leader)
	}
	if w.goal.CanStop {
		w.log.Info("the agent can stop")
	}
}
