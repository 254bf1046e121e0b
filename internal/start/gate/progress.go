package gate

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
)

// progress logs each change at the gate, every few seconds what is missing, and how the wait ended.
type progress struct {
	policy agent.Policy
	log    hclog.Logger

	// These are what was last logged.
	status   string
	streak   int
	vetoed   bool
	inDoubt  netip.AddrPort
	loggedAt time.Duration

	nextNotify time.Duration
}

func newProgress(policy agent.Policy, log hclog.Logger) *progress {
	switch streak := policy.Streak; {
	case streak.Waits:
		log.Info("waiting for peers", "need", streak.Need, "streak", streak.Length, "timeout", policy.Deadline.After)
	case streak.NeedsAnswer:
		log.Info("waiting for a peer to answer, since a failed -join ends Consul", "limit", policy.Patience.WithAddress)
	}
	return &progress{policy: policy, log: log}
}

func (p *progress) observe(s State, e Event, decision Decision) {
	// The rule for empty disks does its own logging, and what DNS gives is beside the point then.
	if decision.Rule == EmptyDisk && e.Election.Holds() {
		return
	}
	p.notifySystemd(s, e.At)
	p.logDoubt(decision)
	p.logVeto(s, decision)
	if e.Round != nil && p.policy.Streak.Waits {
		p.logRound(s, e.At)
	}
}

// notifySystemd keeps the unit's start from timing out, once a second.
func (p *progress) notifySystemd(s State, now time.Duration) {
	isWaiting := p.policy.Streak.Waits || now > time.Second
	if !isWaiting || now < p.nextNotify {
		return
	}
	p.nextNotify = now + time.Second
	systemd.Waiting(fmt.Sprintf("waiting for peers: %d of %d found (%v)", len(s.round.Others), p.policy.Streak.Need, s.round))
}

func (p *progress) logDoubt(decision Decision) {
	if decision.Rule == Veto || !decision.Peer.IsValid() || decision.Peer == p.inDoubt {
		return
	}
	p.inDoubt = decision.Peer
	p.log.Warn("a peer has our key, but its answers do not come through; asking again, since it may belong to another cluster",
		"peer", decision.Peer, "limit", p.policy.Deadline.After)
}

func (p *progress) logVeto(s State, decision Decision) {
	wasVetoed := p.vetoed
	p.vetoed = decision.Rule == Veto
	if !p.vetoed || wasVetoed || decision.Fails {
		return
	}
	what := "disagrees on the key"
	if s.answers[decision.Peer] == Stranger {
		what = "belongs to another cluster"
	}
	p.log.Warn("a peer "+what+"; looking again, in case its DNS record is stale", "peer", decision.Peer, "limit", p.policy.Veto.Hold)
}

func (p *progress) logRound(s State, now time.Duration) {
	const reminder = 5 * time.Second
	status := s.round.String()
	formerStreak := p.streak
	p.streak = s.streak.Count
	unchanged := status == p.status && (p.streak > 0) == (formerStreak > 0)
	if unchanged && now-p.loggedAt < reminder {
		return
	}
	p.status = status
	p.loggedAt = now

	// hclog takes its keys and values as one untyped list.
	fields := []any{"found", len(s.round.Others), "need", p.policy.Streak.Need, "status", status}
	switch {
	case p.streak > 0:
		p.log.Info("peers resolve", append(fields, "streak", p.streak)...)
	case formerStreak > 0:
		p.log.Info("streak broken", append(fields, "after", formerStreak)...)
	default:
		p.log.Info("peers missing", fields...)
	}
}

// conclude says which rule opened the gate, or returns the failure of the deadline.
func (p *progress) conclude(decision Decision, last dnswait.Round, waited time.Duration) error {
	fields := []any{"found", len(last.Others), "waited", waited.Round(time.Millisecond)}
	switch decision.Rule {
	case Streak:
		if p.policy.Streak.Waits {
			p.log.Info("peers are steady", fields...)
		}
	case Proof:
		p.log.Info("a peer of this cluster has answered", fields...)
	case Patience:
		message := "no steady peers, and none has answered; starting all the same" + p.whatFollows(last)
		p.log.Warn(message, append(fields, "status", last)...)
	case Deadline:
		failure := exit.Errorf(exit.Unavailable, checks.HintForTooFewPeers(last),
			"peers: %d other agent(s) did not resolve %d times in a row within %v (%v)",
			p.policy.Streak.Need, max(p.policy.Streak.Counter().Length, 1), p.policy.Deadline.After, last)
		if decision.Fails {
			return failure
		}
		p.log.Warn(failure.Cause + "; starting all the same" + p.whatFollows(last))
	}
	return nil
}

// whatFollows tells the operator what becomes of an agent that starts without its peers.
func (p *progress) whatFollows(last dnswait.Round) string {
	getsFollowUp := p.policy.Role != agent.Client || p.policy.Streak.Waits || last.ListsSelf()
	switch {
	case p.policy.FollowUp.Possible && getsFollowUp:
		return ", and a follow-up will join it to each peer that appears"
	case last.ListsSelf():
		return "; Consul may join only itself, and then stops trying"
	}
	return ", and Consul will keep trying"
}
