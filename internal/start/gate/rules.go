package gate

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Answer is what came of asking one address.
type PeerStatus int

// The answers.
const (
	Silent     PeerStatus = iota // nothing in time, or it was not worth asking
	Closed                       // no agent is there
	Foreign                      // an agent of another datacenter
	RefusesKey                   // an agent with another key, or none
	Stranger                     // another cluster, which Consul would merge with ours
	Unsure                       // an agent with our key, of whose cluster nothing is known
	Waiting                      // a server of our datacenter at its own gate
	Ours                         // an agent of our cluster
)

func (a PeerStatus) agrees() bool { return a >= Unsure }

// replaces is false where the newer answer says less: a lost packet lifts no
// veto, and a peer that goes from its gate into Consul is closed for a moment.
func (a PeerStatus) replaces(old PeerStatus) bool {
	return old == Silent || a != Silent && (a != Closed || !old.agrees()) && (a != Unsure || old < Stranger)
}

// Event is the time since the gate began, and whatever came with it.
type Event struct {
	At      time.Duration
	Round   *dnswait.Round
	Answers map[netip.AddrPort]PeerStatus
}

// State is all that the rules remember.
type State struct {
	policy  agent.Policy
	streak  dnswait.Streak
	round   dnswait.Round
	answers map[netip.AddrPort]PeerStatus
	// sighted is set once some entry has given some address, or Consul has a way in that DNS does not show.
	sighted, otherWayIn bool
	gaveOthers          bool
	vetoSince           time.Duration
}

// Begin returns the state before any event.
func Begin(policy agent.Policy, otherWayIn bool) State {
	return State{policy: policy, streak: policy.Streak.Counter(), answers: map[netip.AddrPort]PeerStatus{}, sighted: otherWayIn, otherWayIn: otherWayIn, vetoSince: agent.Never}
}

// Rule is one of the five.
type Rule int

// The rules, as docs/gate.md numbers them.
const (
	Streak Rule = iota + 1
	Proof
	Patience
	Veto
	Deadline
)

// Verdict with neither Opens nor Fails means that the wait goes on.
type Decision struct {
	Rule         Rule
	Opens, Fails bool
	// Peer is the cause of a Veto.
	Peer netip.AddrPort
}

// Step applies the five rules. It changes nothing that it is given.
func Step(s State, e Event) (State, Decision) {
	s = s.with(e)
	p := s.policy
	if peer, vetoed := s.veto(); vetoed {
		s.vetoSince = min(s.vetoSince, e.At)
		return s, Decision{Rule: Veto, Peer: peer, Fails: e.At-s.vetoSince >= p.Veto.Hold || e.At >= p.Deadline.After}
	}
	s.vetoSince = agent.Never
	switch proved := s.heard(Ours) || s.heard(Waiting) && p.FollowsUpServer(); {
	case s.awaitsAnswers() && e.At < p.Deadline.After: // the veto must have its say
	case s.streak.Full() && (proved || !p.Streak.NeedsAnswer):
		return s, Decision{Rule: Streak, Opens: true}
	case p.ProofAfter != agent.Never && (proved && (e.At >= p.ProofAfter || s.givesTooFew()) || s.isAwaited()):
		return s, Decision{Rule: Proof, Opens: true}
	case e.At >= p.Patience.Blind, e.At >= p.Patience.WithAddress && s.hasSighting(), p.Patience.WithAddress != agent.Never && p.Patience.FirstPod && s.givesOnlySelf():
		return s, Decision{Rule: Patience, Opens: true}
	case e.At >= p.Deadline.After:
		fails := p.Deadline.FailsWithAddress || p.Deadline.FailsBlind && !s.sighted
		return s, Decision{Rule: Deadline, Opens: !fails, Fails: fails}
	}
	return s, Decision{}
}

func (s State) with(e Event) State {
	if e.Round != nil {
		s.round, s.streak = *e.Round, s.streak.After(*e.Round)
		s.gaveOthers = s.gaveOthers || len(s.round.Others) > 0
		s.sighted = s.sighted || s.gaveOthers || s.round.ListsSelf()
	}
	if len(e.Answers) > 0 {
		s.answers = maps.Clone(s.answers)
	}
	for peer, answer := range e.Answers {
		if answer.replaces(s.answers[peer]) {
			s.answers[peer] = answer
		}
	}
	return s
}

func (s State) veto() (netip.AddrPort, bool) {
	if strangers := s.listedWith(Stranger); len(strangers) > 0 && s.policy.Veto.OnOtherCluster {
		return strangers[0], true
	}
	if refusing := s.listedWith(RefusesKey); s.policy.Veto.OnKey && agent.Outvoted(len(refusing), len(s.round.Others)) && !s.heard(Unsure, Waiting, Ours) {
		return refusing[0], true
	}
	return netip.AddrPort{}, false
}

// hasSighting is stricter where nobody would mend a server that joined only itself, or nobody.
func (s State) hasSighting() bool {
	return s.sighted && s.policy.FollowsUpServer() || s.otherWayIn || len(s.round.Others) > 0
}

func (s State) givesTooFew() bool { return len(s.round.Others) > 0 && s.streak.Count == 0 }

func (s State) givesOnlySelf() bool { return len(s.round.Others) == 0 && s.round.ListsSelf() }

// isAwaited is true of a seed. A waiting server that no entry gave has called, so it has the address and will join.
func (s State) isAwaited() bool {
	return s.policy.Role != agent.Client && s.givesOnlySelf() && !s.gaveOthers && s.heard(Waiting)
}

func (s State) awaitsAnswers() bool {
	return slices.ContainsFunc(s.round.Others, func(peer netip.AddrPort) bool { _, asked := s.answers[peer]; return !asked })
}

func (s State) listedWith(answer PeerStatus) []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(s.round.Others), func(peer netip.AddrPort) bool { return s.answers[peer] != answer })
}

func (s State) heard(answers ...PeerStatus) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.answers)), func(a PeerStatus) bool { return slices.Contains(answers, a) })
}
