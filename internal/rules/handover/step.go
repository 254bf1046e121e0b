package handover

import (
	"net/netip"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

const (
	// LongestSilence is the wait for proof. Consul mostly gives a silent member up within 10 s, but takes minutes
	// if most members have gone together. Plain Consul is shut out for all that time too.
	LongestSilence = 3 * time.Minute
	// LongestElection is the wait for a leader. Plain Consul is shut out for at least this long after its former self has failed.
	LongestElection = 30 * time.Second
	// A new leader first takes up its work, and only then looks at the members.
	leaderSettles = time.Second
	// lookInterval is the least time from one look at the members to the next.
	lookInterval = 400 * time.Millisecond

	// A member may stall, or a packet be lost, so the news is told up to so many times.
	mostTellings = 3
)

// Goal is how far a handover is to go.
type Goal int

// The goals.
const (
	// Proof ends once the former agent is proved gone. The node ID may depend on that.
	Proof Goal = iota
	// Leader ends once there is a leader. It is for a former agent that has left by itself.
	Leader
	// Name ends once the name is free.
	Name
)

// Act is what to do next. Each but End is answered by an Event with the field of the same name.
type Act int

// The acts.
const (
	End Act = iota
	// Look reads a member list, and probes the former agent.
	Look
	// Ask polls the servers.
	Ask
	// Tell tells the members that the former agent has left.
	Tell
)

// Outcome is why a handover ended.
type Outcome int

// The outcomes. After any but Reached, the agent starts as plain Consul would.
const (
	// Reached means that the goal is reached.
	Reached Outcome = iota + 1
	// Alive means that another agent has the name.
	Alive
	// Unproved means that the former agent stayed silent, and that the cluster did not give it up.
	Unproved
	// Needed means that the election cannot wait for the proof.
	Needed
	// MayHoldLocks means that the election cannot wait for a leader, without which locks could stay held.
	MayHoldLocks
	NoLeader
	// NotTaken means that the members, or their leader, did not take the news.
	NotTaken
)

// Decision is the next act.
type Decision struct {
	Act Act
	// After is the pause before it.
	After time.Duration
	// Leader is the gossip address of the leader, if one is to see the former agent fail.
	// Tell makes sure that it does, and Look reads its list.
	Leader netip.AddrPort
	// Outcome goes with End.
	Outcome Outcome
}

// Event is the time since the handover began, and what came of the last act. The first event has only the time.
type Event struct {
	At   time.Duration
	Look *Listing
	Ask  *Poll
	Tell *Telling
}

// Listing is what one member list, and a probe, say of the name.
type Listing struct {
	// From is the member that gave the list. It is invalid if none did.
	From netip.AddrPort
	// Entry is nil if the name is not in the list.
	Entry    *gossip.Member
	Presence gossip.Presence
}

// Telling is what came of telling the members.
type Telling struct{ Taken bool }

// State is all that the rule remembers.
type State struct {
	subject Subject
	goal    Goal
	former  gossip.Member

	proved   bool
	provedAt time.Duration
	nextLook time.Duration

	// leader has no name while none is confirmed. From settledAt on, it has seen the members.
	leader    gossip.Member
	settledAt time.Duration

	tellings int
	// seenBy is the leader whose own list has shown the former agent as left.
	seenBy string
	// awaitsLeadersList is true while a look checks whether the leader has the news.
	awaitsLeadersList bool
}

// Former is what is known of the former agent when a handover begins.
type Former struct {
	gossip.Member
	Proved bool
	// SettledLeader is the name of a leader that is known to have seen this entry.
	SettledLeader string
}

// Begin returns the state before any event.
func Begin(goal Goal, subject Subject, former Former) State {
	return State{
		subject: subject,
		goal:    goal,
		former:  former.Member,
		proved:  former.Proved,
		leader:  gossip.Member{Name: former.SettledLeader},
	}
}

// Former returns what is known of the former agent at a time.
func (s State) Former(now time.Duration) Former {
	former := Former{Member: s.former, Proved: s.proved}
	if now >= s.settledAt {
		former.SettledLeader = s.leader.Name
	}
	return former
}

// Step is the rule. It changes nothing that it is given.
func Step(s State, e Event) (State, Decision) {
	switch {
	case e.Look != nil:
		return s.afterLook(e.At, *e.Look)
	case e.Ask != nil:
		return s.afterPoll(e.At, *e.Ask)
	case e.Tell != nil:
		return s.afterTelling(e.At, *e.Tell)
	}
	// The servers come first, since a server that the election needs must not be held up.
	return s, Decision{Act: Ask}
}

func (s State) afterLook(now time.Duration, l Listing) (State, Decision) {
	checksTelling := s.awaitsLeadersList && l.From == s.leader.Addr
	s.awaitsLeadersList = false
	switch {
	case !l.From.IsValid():
		return s, Decision{Act: Ask}
	case l.Entry == nil:
		// The cluster has forgotten the former agent, long after it gave it up.
		return s.end(Reached)
	case s.subject.Runs && l.Entry.Addr == s.subject.Addr:
		return s.end(Reached)
	case l.Presence == gossip.Present || s.isSignOfLife(*l.Entry):
		return s.end(Alive)
	}

	s.former = *l.Entry
	if checksTelling && s.former.State == gossip.Left {
		s.seenBy = s.leader.Name
	}
	// Silence is never proof: the former agent may only be cut off, and this one a copy of its disk.
	if l.Presence == gossip.Absent && !s.proved {
		s.proved = true
		s.provedAt = now
	}
	if s.proved && s.goal == Proof {
		return s.end(Reached)
	}
	return s, Decision{Act: Ask}
}

// isSignOfLife is true of an entry that only a live agent can have caused.
func (s State) isSignOfLife(entry gossip.Member) bool {
	hasChanged := entry.Addr != s.former.Addr || entry.Incarnation > s.former.Incarnation
	// One with no role is the first half of a handover's own news, which gossip can bring ahead of the second.
	return entry.Running() && hasChanged && entry.HasRole()
}

func (s State) afterPoll(now time.Duration, p Poll) (State, Decision) {
	leader, hasLeader := p.Leader()
	if leader.Name != s.leader.Name {
		s.settledAt = now + leaderSettles
	}
	s.leader = leader

	isNeeded := !hasLeader && p.needs(s.subject, s.former)
	switch {
	case !s.proved:
		return s.awaitProof(now, isNeeded)
	case hasLeader:
		return s.withLeader(now)
	}
	return s.withoutLeader(now, p, isNeeded)
}

func (s State) awaitProof(now time.Duration, isNeeded bool) (State, Decision) {
	switch {
	case isNeeded && !s.subject.Runs:
		return s.end(Needed)
	case now >= LongestSilence:
		return s.end(Unproved)
	}
	return s.lookAgain(now)
}

func (s State) withLeader(now time.Duration) (State, Decision) {
	// A leader that has seen the entry fail, and still leads, has ended its sessions.
	if s.seenBy == s.leader.Name {
		return s.end(Reached)
	}

	// An entry that has failed already loses its role in the handover, so the leader must have seen it before.
	var untilSettled time.Duration
	if s.former.State != gossip.Alive {
		untilSettled = max(s.settledAt-now, 0)
	}
	switch {
	case s.goal == Leader:
		return s, Decision{Act: End, After: untilSettled, Outcome: Reached}
	case s.former.State != gossip.Left:
		return s.tell(untilSettled)
	case now-s.provedAt >= LongestElection:
		return s.end(NotTaken)
	}
	// The news is out, but has yet to be seen at this leader.
	return s.checkLeader(max(untilSettled, lookInterval))
}

func (s State) withoutLeader(now time.Duration, p Poll, isNeeded bool) (State, Decision) {
	// Servers that run and are shut out may be a quorum, and yet be unable to reach each other.
	if s.subject.Runs && s.subject.Server {
		isNeeded = true
	}
	switch {
	case isNeeded && !p.mayKnowSession(s.subject):
		return s.tell(0)
	case isNeeded && !s.subject.Runs:
		return s.end(MayHoldLocks)
	case now-s.provedAt >= LongestElection:
		return s.end(NoLeader)
	}
	return s.lookAgain(now)
}

func (s State) afterTelling(now time.Duration, t Telling) (State, Decision) {
	switch {
	case !t.Taken:
		return s.lookAgain(now)
	case s.leader.Name == "":
		return s.end(Reached)
	}
	s.former.State = gossip.Left
	return s.checkLeader(0)
}

func (s State) checkLeader(after time.Duration) (State, Decision) {
	s.awaitsLeadersList = true
	return s, Decision{Act: Look, After: after, Leader: s.leader.Addr}
}

func (s State) tell(after time.Duration) (State, Decision) {
	if s.tellings == mostTellings {
		return s.end(NotTaken)
	}
	s.tellings++
	return s, Decision{Act: Tell, After: after, Leader: s.leader.Addr}
}

func (s State) lookAgain(now time.Duration) (State, Decision) {
	pause := max(s.nextLook-now, 0)
	s.nextLook = now + pause + lookInterval
	return s, Decision{Act: Look, After: pause}
}

func (s State) end(outcome Outcome) (State, Decision) {
	return s, Decision{Act: End, Outcome: outcome}
}
