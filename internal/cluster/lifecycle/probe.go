package lifecycle

import (
	"context"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
)

// Probe is one readiness check.
type Probe struct {
	Timeout, Grace time.Duration
	// StateFile's modification time is when the agent was last ready. So the grace
	// is judged by time, however many calls there are.
	StateFile string
	Goal
}

// Goal is what probe and wait ask for. The zero Goal is a member that knows a leader.
type Goal struct {
	// Voter holds a server back until it votes and has caught up.
	Voter bool
	// CanStop asks whether the other servers are a quorum. Alone, it asks nothing of the agent itself.
	CanStop bool
}

// needsReadyAgent is false for CanStop alone.
func (g Goal) needsReadyAgent() bool { return g.Voter || !g.CanStop }

// readiness is the outcome of a check. The zero value is ready.
type readiness struct {
	// why is nil if the agent is ready.
	why *exit.Error
	// noGrace is set on proof that the server does not vote, or that the pool refuses the agent.
	noGrace bool
	// server is set if the check of the vote has found a server.
	server bool
	// votes is set if that server is a voter, and has caught up.
	votes bool
}

// Probe returns nil if the agent is ready, or was less than Grace ago.
func (c *Connection) Probe(ctx context.Context, p Probe, log hclog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()

	state := newGraceFile(p, os.Getenv("CONSUL_HTTP_ADDR"))
	c.raft.path = state.path + ".raft"

	if p.CanStop {
		stop := c.canStop(ctx)
		switch {
		case stop.why == nil:
		case stop.outOfTime:
			return exit.Errorf(exit.NotReady,
				"Give it a longer --timeout, or use `consul-init wait --can-stop`, which keeps trying.",
				"the probe ran out of time after %v, before it could tell whether the agent may stop", p.Timeout)
		default:
			return notReady(stop.why)
		}
	}
	if !p.needsReadyAgent() {
		return nil
	}

	result := c.checkReadiness(ctx, p.Voter)
	switch {
	case result.why == nil:
		if err := state.record(result.server); err != nil {
			log.Warn("--grace has no effect: " + err.Error())
		}
		return nil
	case result.noGrace:
		state.revoke()
	case state.covers():
		log.Warn("ready within the grace period, although " + result.why.Cause)
		return nil
	}
	return notReady(result.why)
}

// checkReadiness stops at the first check that fails.
func (c *Connection) checkReadiness(ctx context.Context, mustVote bool) readiness {
	leader, why := c.leader(ctx)
	if why != nil {
		return readiness{why: why}
	}
	membership := c.checkMembership(ctx, leader)
	if membership.why != nil || !mustVote {
		return membership
	}

	vote := c.checkVote(ctx, leader)
	if vote.why == nil && vote.server {
		vote.why = c.checkLeaderWorks(ctx)
	}
	return vote
}

func notReady(why *exit.Error) error {
	why.Code = exit.NotReady
	return why
}
