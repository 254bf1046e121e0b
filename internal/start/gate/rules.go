package gate

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// Event is the time since the gate began, and whatever came with it.
type Event struct {
	At      time.Duration
	Round   *dnswait.Round
	Answers map[netip.AddrPort]PeerStatus
	// Election is what the rule for empty disks says at this moment.
	Election election.Decision
	// IsNeeded means that the cluster lacks a quorum that this server would complete.
	IsNeeded bool
}

// State is all that the rules remember.
type State struct {
	policy agent.Policy
	// otherWayIn means that Consul can find peers without DNS: by a provider= entry, or from its serf snapshot.
	otherWayIn bool

	round   dnswait.Round
	streak  dnswait.Streak
	answers map[netip.AddrPort]PeerStatus
	// gaveSelf and gaveOthers say what any round so far has given.
	gaveSelf, gaveOthers bool
	// held means that the rule for empty disks held the server at the last event.
	held bool
	// vetoSince is agent.Never while no veto stands.
	vetoSince time.Duration
}

// Begin returns the state before any event.
func Begin(policy agent.Policy, otherWayIn bool) State {
	return State{
		policy:     policy,
		otherWayIn: otherWayIn,
		streak:     policy.Streak.Counter(),
		answers:    map[netip.AddrPort]PeerStatus{},
		vetoSince:  agent.Never,
	}
}

// Rule is one of the six.
type Rule int

// The rules, as docs/gate.md numbers them.
const (
	Streak Rule = iota + 1
	Proof
	Patience
	Veto
	Deadline
	EmptyDisk
)

// Decision with neither Opens nor Fails means that the wait goes on.
type Decision struct {
	Rule         Rule
	Opens, Fails bool
	// Peer is the cause of a Veto, or of a wait for a peer in doubt.
	Peer netip.AddrPort
}

// Step applies the rules. It changes nothing that it is given.
func Step(s State, e Event) (State, Decision) {
	s = s.with(e)
	pastDeadline := e.At >= s.policy.Deadline.After

	if peer, vetoed := s.veto(); vetoed {
		s.vetoSince = min(s.vetoSince, e.At)
		heldLongEnough := e.At-s.vetoSince >= s.policy.Veto.Hold
		return s, Decision{Rule: Veto, Peer: peer, Fails: heldLongEnough || pastDeadline}
	}
	s.vetoSince = agent.Never

	if e.Election.Waits() {
		return s, emptyDiskDecision(s.policy, e)
	}

	inDoubt := s.listedWith(AnswersLost)
	mayAskAgain := !e.IsNeeded || e.At < s.policy.Veto.LostAnswers
	switch {
	case s.awaitsAnswers() && !pastDeadline:
		// A peer that has not been heard yet may be cause for a veto.
		return s, Decision{}
	case len(inDoubt) > 0 && mayAskAgain && !pastDeadline:
		// So may one whose answers get lost. It is asked again while the cluster can spare this agent, and briefly if not.
		return s, Decision{Peer: inDoubt[0]}
	case s.awaitsLostLookup(e.At) && !pastDeadline:
		return s, Decision{}
	case s.streakOpens():
		return s, Decision{Rule: Streak, Opens: true}
	case s.proofOpens(e.At):
		return s, Decision{Rule: Proof, Opens: true}
	case s.patienceOpens(e.At):
		return s, Decision{Rule: Patience, Opens: true}
	case pastDeadline && s.deadlineFails():
		return s, Decision{Rule: Deadline, Fails: true}
	case pastDeadline:
		return s, Decision{Rule: Deadline, Opens: true}
	}
	return s, Decision{}
}

func (s State) with(e Event) State {
	if e.Round != nil {
		s.round = *e.Round
		s.streak = s.streak.After(s.round)
		s.gaveSelf = s.gaveSelf || s.round.ListsSelf()
		s.gaveOthers = s.gaveOthers || len(s.round.Others) > 0
	}
	if s.isReleasedBy(e) {
		// The wait may have ended because an empty server has become part of another cluster. So each peer is heard anew.
		s.answers = maps.Clone(s.answers)
		maps.DeleteFunc(s.answers, func(_ netip.AddrPort, status PeerStatus) bool { return status != Stranger })
	}
	s.held = e.Election.Holds()
	if len(e.Answers) > 0 {
		s.answers = maps.Clone(s.answers)
	}
	for peer, status := range e.Answers {
		if status.replaces(s.answers[peer]) {
			s.answers[peer] = status
		}
	}
	return s
}

func (s State) isReleasedBy(e Event) bool { return s.held && !e.Election.Holds() }

// streakOpens is rule 1.
func (s State) streakOpens() bool {
	// Addresses that are all silent are stale. A client that started on them would find no peer to take its handover.
	listsOnlyDead := s.policy.Role == agent.Client && s.policy.Patience.Blind != agent.Never &&
		len(s.round.Others) > 0 && len(s.listedWith(Silent)) == len(s.round.Others)
	needsAnswer := s.policy.Streak.NeedsAnswer || listsOnlyDead
	if needsAnswer && !s.clusterHasAnswered() {
		return false
	}
	return s.streak.Full()
}

// proofOpens is rule 2.
func (s State) proofOpens(now time.Duration) bool {
	switch {
	case s.policy.ProofAfter == agent.Never:
		return false
	case s.isSeedThatWasCalled():
		return true
	case !s.clusterHasAnswered():
		return false
	}
	// While DNS gives too few others, no streak can come.
	givesTooFew := len(s.round.Others) > 0 && s.streak.Count == 0
	return now >= s.policy.ProofAfter || givesTooFew
}

// patienceOpens is rule 3.
func (s State) patienceOpens(now time.Duration) bool {
	patience := s.policy.Patience
	switch {
	case now >= patience.Blind:
		return true
	case patience.FirstPod && s.givesOnlySelf():
		return true
	case now < patience.WithAddress:
		return false
	case s.policy.FollowsUpServer():
		return s.hasHadAddress()
	}
	// Nobody would come back for an agent that joins only itself, or whose lookup fails again.
	return s.otherWayIn || len(s.round.Others) > 0
}

// veto is rule 4. It returns the peer that keeps the gate shut.
func (s State) veto() (netip.AddrPort, bool) {
	strangers := s.listedWith(Stranger)
	if s.policy.Veto.OnOtherCluster && len(strangers) > 0 {
		return strangers[0], true
	}
	refusing := s.listedWith(RefusesKey)
	keyIsWrong := agent.Outvoted(len(refusing), len(s.round.Others)) && !s.heard(AnswersLost, Unsure, Waiting, Ours)
	if s.policy.Veto.OnKey && keyIsWrong {
		return refusing[0], true
	}
	return netip.AddrPort{}, false
}

// deadlineFails is rule 5.
func (s State) deadlineFails() bool {
	if s.hasHadAddress() {
		return s.policy.Deadline.FailsWithAddress
	}
	return s.policy.Deadline.FailsBlind
}

// emptyDiskDecision is rule 6, for a server that package election holds back.
func emptyDiskDecision(policy agent.Policy, e Event) Decision {
	isOver := policy.EmptyDisk.HasDeadline && e.At >= policy.Deadline.After
	if !isOver || !e.Election.Holds() {
		return Decision{Rule: EmptyDisk}
	}
	fails := policy.Deadline.FailsWithAddress
	return Decision{Rule: EmptyDisk, Fails: fails, Opens: !fails}
}

// clusterHasAnswered counts a server at its own gate only if a follow-up will join the two once it runs.
func (s State) clusterHasAnswered() bool {
	if s.heard(Ours) {
		return true
	}
	return s.heard(Waiting) && s.policy.FollowsUpServer()
}

// isSeedThatWasCalled is true of a server whose entries have only ever given itself, once a
// waiting server has called. The caller has this server's address, and will join it.
func (s State) isSeedThatWasCalled() bool {
	isSeed := s.policy.Role != agent.Client && s.givesOnlySelf() && !s.gaveOthers
	return isSeed && s.heard(Waiting)
}

func (s State) hasHadAddress() bool { return s.gaveSelf || s.gaveOthers || s.otherWayIn }

func (s State) givesOnlySelf() bool { return len(s.round.Others) == 0 && s.round.ListsSelf() }

func (s State) awaitsAnswers() bool {
	for _, peer := range s.round.Others {
		if _, heard := s.answers[peer]; !heard {
			return true
		}
	}
	return false
}

// awaitsLostLookup is true while a join entry has had no reply from DNS.
// Consul's own lookup may get through, and lead to another cluster.
func (s State) awaitsLostLookup(now time.Duration) bool {
	if now >= s.policy.Veto.LostAnswers {
		return false
	}
	return s.round.Results == nil || slices.ContainsFunc(s.round.Results, dnswait.Result.TimedOut)
}

// listedWith returns the peers of the last round that have the given status.
func (s State) listedWith(status PeerStatus) []netip.AddrPort {
	var peers []netip.AddrPort
	for _, peer := range s.round.Others {
		if s.answers[peer] == status {
			peers = append(peers, peer)
		}
	}
	return peers
}

// heard reports whether any peer, listed or not, has one of the statuses.
func (s State) heard(statuses ...PeerStatus) bool {
	for _, status := range s.answers {
		if slices.Contains(statuses, status) {
			return true
		}
	}
	return false
}
