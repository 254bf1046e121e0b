package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/checks"
	"github.com/consul-init/consul-init/internal/exit"
)

// ServerPause is the longest pause between a server's rounds. Servers are few
// and everything waits for them, so they may ask more often than clients.
const ServerPause = 400 * time.Millisecond

type waiter struct {
	agent.Local
	lookup  dnswait.LookupFunc
	log     hclog.Logger
	started time.Time
	// again is set after the first pass, whose progress need not be told once more.
	again bool
}

// left returns what remains of a time that began with the wait. It is never
// zero for a limit that is set, since zero would mean for ever.
func (w waiter) left(limit time.Duration) time.Duration {
	if limit == 0 {
		return 0
	}
	return max(limit-time.Since(w.started), time.Millisecond)
}

// pass goes through the gate once, or makes one round where there is nothing to wait for.
func (w waiter) pass(ctx context.Context) (agent.Peers, error) {
	surveyor := surveyor{Local: w.Local}
	peers := agent.Peers{Explained: true}
	if !w.Policy.Waits {
		peers.Round = resolveOnce(ctx, w.Local, w.lookup, sideLookup)
	} else {
		var err error
		if peers, err = w.hold(ctx, &surveyor); err != nil {
			return agent.Peers{}, err
		}
	}
	peers.Survey = surveyor.result(ctx, peers.Round.Others, peers.GaveUp)
	return peers, context.Cause(ctx)
}

func (w waiter) hold(ctx context.Context, surveyor *surveyor) (agent.Peers, error) {
	p := w.Policy
	if w.again {
		w.log = warningsOnly{w.log}
	}
	w.log.Info("waiting for peers", "need", p.Need, "streak", w.Request.Streak, "timeout", p.Timeout)
	waiting, open := context.WithCancelCause(ctx)
	// The agent's port must be free again before Consul starts.
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer open(nil)
	progress, signs := newProgress(waiting, w.log, p.Need), &signs{Local: w.Local}
	w.watchFor(waiting, signs, &helpers, open)
	clock := streakClock{policy: p, started: w.started}
	openOnceAnswered := sync.OnceFunc(func() {
		helpers.Go(func() {
			if surveyor.awaitMembers(waiting) {
				open(clock.cause())
			}
		})
	})
	gate := dnswait.Gate{
		Lookup: clock.watch(signs.watch(w.lookup)), Peers: w.Joins.Gating(), IsSelf: w.Network.IsSelf,
		Need: p.Need, Streak: w.Request.Streak, Interval: w.Request.Interval, Timeout: w.left(p.Timeout), Patience: w.left(p.Patience),
		Observe: func(round dnswait.Round, streak int) {
			progress.observe(round, streak)
			signs.observe(round)
			if streak > 0 {
				surveyor.startEarly(ctx, round.Others)
			}
			if clock.isUp(streak) {
				openOnceAnswered()
			}
		},
	}
	if p.Role != agent.Client {
		gate.MaxInterval = ServerPause
		if !p.Insists {
			gate.Confirm = signs.confirm
		}
	}
	verdict, last, err := gate.Wait(waiting)
	if ctx.Err() != nil {
		return agent.Peers{}, context.Cause(ctx)
	}
	return w.conclude(signs, verdict, last, err)
}

// watchFor starts what may open a server's gate whatever the rounds give.
func (w waiter) watchFor(ctx context.Context, signs *signs, helpers *sync.WaitGroup, open context.CancelCauseFunc) {
	p := w.Policy
	keepsID, mayVote := w.Config.NodeID.V != "" || w.Disk.V.ID.V.ID != "", p.Role == agent.ServerWithState && !p.Insists
	if p.Lenient {
		helpers.Go(func() { signs.openAfter(ctx, w.left(p.Patience), open) })
	}
	if mayVote {
		helpers.Go(func() { signs.openWhenCalled(ctx, open) })
	}
	if keepsID && (p.Lenient || mayVote) {
		helpers.Go(func() { signs.openWhenPinged(ctx, open) })
	}
}

// conclude takes the gate's verdict, or else the cause for which it was opened early.
func (w waiter) conclude(signs *signs, verdict dnswait.Verdict, last dnswait.Round, opened error) (agent.Peers, error) {
	p := w.Policy
	peers := agent.Peers{Explained: true, Round: signs.bestRound(last)}
	peers.Unsteady = verdict != dnswait.Steady && (p.Lenient || p.LongEnough > 0 && time.Since(w.started) > p.LongEnough)
	if sign, isSign := errors.AsType[signOfCluster](opened); isSign {
		w.log.Warn(fmt.Sprintf("starting without all its peers, since %s%s", sign, w.whatFollows(last)), "status", last)
		peers.GaveUp = true
		return peers, nil
	}
	if errors.Is(opened, errSlowStreak) {
		verdict = dnswait.Steady
	}
	resolved, formed := signs.summary()
	sawEnough := verdict == dnswait.Steady || verdict == dnswait.Confirmed && (formed || p.Role == agent.ServerWithState)
	peers.GaveUp = !sawEnough
	return peers, w.explain(verdict, last, resolved)
}

// explain logs how the wait ended, or returns the failure that it ends in.
func (w waiter) explain(verdict dnswait.Verdict, round dnswait.Round, resolvedAny bool) error {
	p := w.Policy
	facts := []any{"found", len(round.Others), "waited", time.Since(w.started).Round(time.Millisecond)}
	switch verdict {
	case dnswait.Steady:
		w.log.Info("peers are steady", facts...)
	case dnswait.Confirmed:
		if len(round.Others) == 0 {
			w.log.Warn("peers do not resolve, but one that the serf snapshot remembers is running", "status", round)
		} else {
			w.log.Info("a peer is already running", facts...)
		}
	case dnswait.Relaxed:
		if anyMissing(round) {
			w.log.Warn("starting with too few peers, since a name is missing: there will be no leader until enough servers have joined", "status", round)
		} else {
			w.log.Info("one steady peer will do, since a seed name or a ClusterIP gives no more", facts...)
		}
	case dnswait.Seed:
		w.log.Warn("every peer name gives only this server: starting as the seed that the others join", facts...)
	case dnswait.TimedOut:
		failure := exit.Errorf(exit.Unavailable, timeoutHint(round),
			"peers: %d other agent(s) did not resolve %d times in a row within %v (%v)", p.Need, w.Request.Streak, p.Timeout, round)
		if p.FailsOnTimeout && (!p.Lenient || !resolvedAny) {
			return failure
		}
		w.log.Warn(failure.Cause + "; starting all the same" + w.whatFollows(round))
	}
	return nil
}

func (w waiter) whatFollows(last dnswait.Round) string {
	switch {
	case w.CanFollowUp():
		return ", and a follow-up will introduce it to each peer that appears"
	case slices.ContainsFunc(last.Results, func(r dnswait.Result) bool { return r.Self }):
		return "; Consul may join only itself, and then stops trying"
	}
	return ", and Consul will keep trying"
}

func anyMissing(round dnswait.Round) bool {
	return slices.ContainsFunc(round.Results, func(r dnswait.Result) bool { return r.Err != nil })
}

func timeoutHint(last dnswait.Round) string {
	if slices.ContainsFunc(last.Results, checks.IsWildcard) {
		return checks.WildcardHint
	}
	return checks.HeadlessHint
}
