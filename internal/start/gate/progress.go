package gate

import (
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
)

// progress tells of each change at the gate, every few seconds what is missing, and how the wait ended.
type progress struct {
	policy agent.Policy
	log    hclog.Logger

	status             string
	streak             int
	vetoed             bool
	loggedAt, notifyAt time.Duration
}

func newProgress(l agent.Local, log hclog.Logger) *progress {
	if p := l.Policy; p.Streak.Waits {
		log.Info("waiting for peers", "need", p.Streak.Need, "streak", p.Streak.Length, "timeout", p.Deadline.After)
	} else if p.Streak.NeedsAnswer {
		log.Info("waiting for a peer to answer, since a failed -join ends Consul", "limit", p.Patience.WithAddress)
	}
	return &progress{policy: l.Policy, log: log}
}

func (p *progress) observe(s State, e Event, decision Decision) {
	const reminder = 5 * time.Second
	if e.At >= p.notifyAt && (p.policy.Streak.Waits || e.At > time.Second) {
		p.notifyAt = e.At + time.Second
		systemd.Waiting(fmt.Sprintf("waiting for peers: %d of %d found (%v)", len(s.round.Others), p.policy.Streak.Need, s.round))
	}
	if decision.Rule == Veto && !decision.Fails && !p.vetoed {
		what := map[PeerStatus]string{Stranger: "belongs to another cluster", RefusesKey: "disagrees on the key"}[s.answers[decision.Peer]]
		p.log.Warn("a peer "+what+"; looking again, in case its DNS record is stale", "peer", decision.Peer, "limit", p.policy.Veto.Hold)
	}
	if p.vetoed = decision.Rule == Veto; e.Round == nil || !p.policy.Streak.Waits {
		return
	}
	status, lost := s.round.String(), p.streak
	if p.streak = s.streak.Count; status == p.status && (p.streak > 0) == (lost > 0) && e.At-p.loggedAt < reminder {
		return
	}
	p.status, p.loggedAt = status, e.At
	facts := []any{"found", len(s.round.Others), "need", p.policy.Streak.Need, "status", status}
	switch {
	case p.streak > 0:
		p.log.Info("peers resolve", append(facts, "streak", p.streak)...)
	case lost > 0:
		p.log.Info("streak broken", append(facts, "after", lost)...)
	default:
		p.log.Info("peers missing", facts...)
	}
}

// conclude says which rule opened the gate, or returns the failure of the deadline.
func (p *progress) conclude(decision Decision, last dnswait.Round, waited time.Duration) error {
	facts := []any{"found", len(last.Others), "waited", waited.Round(time.Millisecond)}
	switch policy := p.policy; {
	case decision.Rule == Streak && policy.Streak.Waits:
		p.log.Info("peers are steady", facts...)
	case decision.Rule == Proof:
		p.log.Info("a peer of this cluster has answered", facts...)
	case decision.Rule == Patience:
		p.log.Warn("no steady peers, and none has answered; starting all the same"+p.whatFollows(last), append(facts, "status", last)...)
	case decision.Rule == Deadline:
		failure := exit.Errorf(exit.Unavailable, checks.HintFor(last),
			"peers: %d other agent(s) did not resolve %d times in a row within %v (%v)", policy.Streak.Need, max(policy.Streak.Counter().Length, 1), policy.Deadline.After, last)
		if decision.Fails {
			return failure
		}
		p.log.Warn(failure.Cause + "; starting all the same" + p.whatFollows(last))
	}
	return nil
}

func (p *progress) whatFollows(last dnswait.Round) string {
	switch {
	case p.policy.FollowsUpServer(), p.policy.FollowUp.Possible && (p.policy.Streak.Waits || last.ListsSelf()):
		return ", and a follow-up will join it to each peer that appears"
	case last.ListsSelf():
		return "; Consul may join only itself, and then stops trying"
	}
	return ", and Consul will keep trying"
}
