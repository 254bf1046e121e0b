package gate

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// holdAgain applies the rule for empty disks once more. The leader may have gone during a handover.
func (g *Gate) holdAgain(ctx context.Context) error {
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for g.voters != nil && !g.gaveUp {
		e := Event{At: time.Since(g.started), Election: g.decideElection()}
		// Wait has had its second look.
		if !e.Election.Holds() {
			g.warnIfBlind()
			return nil
		}
		if decision := emptyDiskDecision(g.local.Policy, e); decision.Opens || decision.Fails {
			return g.giveUpOnElection(decision)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks.C:
		}
	}
	return nil
}

func (g *Gate) decideElection() election.Decision {
	if g.voters == nil {
		return election.Decision{}
	}
	decision := election.Decide(g.voters.View())
	g.held.observe(decision, time.Since(g.started))
	return decision
}

// isNeeded is also true of a server that does not watch the others, since it cannot tell that it is spare.
func (g *Gate) isNeeded() bool {
	if g.voters == nil {
		return g.local.Config.Server.V
	}
	return g.voters.View().NeedsSelf()
}

// giveUpOnElection ends the wait at the deadline that --on-timeout has given it.
func (g *Gate) giveUpOnElection(decision Decision) error {
	last := g.held.last
	g.gaveUp = true
	if decision.Fails {
		return exit.Errorf(exit.Unavailable, last.Fix(), "cluster: after %v the server is still %v", g.local.Policy.Deadline.After, last)
	}
	g.log.Warn("the server is still " + last.String() + "; starting all the same, as --on-timeout says. Writes may be lost.")
	return nil
}

// warnIfBlind says so if the rule has let the server go for lack of a fact.
func (g *Gate) warnIfBlind() {
	if err := g.voters.Unanswered(); err != nil && !g.voters.View().HasLeader() {
		g.log.Warn("cannot tell whether an empty disk would decide an election", "reason", err)
	}
}

// heldLog says whom a server waits for, and why: when that changes, and every half minute.
type heldLog struct {
	log        hclog.Logger
	last       election.Decision
	loggedAt   time.Duration
	notifiedAt time.Duration
}

func (h *heldLog) observe(decision election.Decision, now time.Duration) {
	const reminder = 30 * time.Second
	switch {
	case decision.Reason == election.Looking:
		return
	case !decision.Waits() && h.last.Waits():
		h.log.Info("no empty disk can decide the election any more", "waited", now.Round(time.Millisecond))
	case !decision.Waits():
	case decision.String() != h.last.String() || now-h.loggedAt >= reminder:
		h.loggedAt = now
		h.log.Warn("an empty disk must not decide an election: " + decision.String() + ". " + decision.Fix())
	}
	h.last = decision

	// Each notice extends systemd's limit on the start.
	if decision.Waits() && now-h.notifiedAt >= time.Second {
		h.notifiedAt = now
		systemd.Waiting(decision.String())
	}
}
