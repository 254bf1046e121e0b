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

// Probe returns nil if the agent is ready, or was less than Grace ago.
func (a *Connection) Probe(ctx context.Context, p Probe, log hclog.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	if p.CanStop {
		if why := a.canStop(ctx); why != nil {
			why.Code = exit.NotReady
			return why
		} else if !p.Voter {
			return nil
		}
	}
	state := newGraceFile(p, os.Getenv("CONSUL_HTTP_ADDR"))
	leader, why := a.leader(ctx)
	s := standing{why: why}
	if why == nil {
		s.why, s.outside = a.membership(ctx, leader)
	}
	if s.why == nil && p.Voter {
		if s = a.standing(ctx, leader); s.why == nil && s.server {
			s.why = a.works(ctx)
		}
	}
	switch {
	case s.why == nil:
		if err := state.record(s.server); err != nil {
			log.Warn("--grace has no effect: " + err.Error())
		}
		return nil
	case s.outside:
		state.revoke()
	case state.covers():
		log.Warn("ready within the grace period, although " + s.why.Cause)
		return nil
	}
	s.why.Code = exit.NotReady
	return s.why
}
