package election

import (
	"slices"
	"time"
)

// Reason is why a server waits.
type Reason int

// The reasons. The zero value means that the server may start.
const (
	MayStart Reason = iota
	// Looking is a short wait for servers that may be there, and have not been seen yet.
	Looking
	// VotersAway means that a voter which is away may have the only copy of a write.
	VotersAway
	// NewestFirst means that the server with the newest log is here, and has yet to start.
	NewestFirst
	// LeaderFirst means that with this server running, an older log could win the election.
	LeaderFirst
	// NoSafeElection means that an older log could win if this server starts, and that the newest cannot win without it.
	NoSafeElection
	// WouldBootstrap means that the empty servers would form a new cluster without the server that has data.
	WouldBootstrap
)

// Decision is whether a server waits, and for whom.
type Decision struct {
	Reason Reason
	// Away are the voters whose return could end the wait, if the reason is VotersAway or NoSafeElection.
	Away []Voter
	// For is the server that it waits for, unless the reason is VotersAway.
	For Server
	// Empty is a server without its voter's data, whose vote is the danger. It may be the one that waits.
	Empty Server
	// Older is the server whose log could win, if the reason is LeaderFirst or NoSafeElection.
	Older Server
}

// Waits reports whether the server must not start now.
func (d Decision) Waits() bool { return d.Reason != MayStart }

// Holds reports whether the server waits because of an empty disk, and is not merely Looking.
func (d Decision) Holds() bool { return d.Waits() && d.Reason != Looking }

// SecondLook is how long a server looks for others that it has not found. A server is out
// of sight between the end of its consul-init and the moment at which Consul opens its ports.
const SecondLook = time.Second

// lookAtSlow is how long it waits for one that is there, and slow to answer.
const lookAtSlow = 10 * time.Second

// Decide is the rule. It is safe for all servers to apply it to one view, and to start at the same moment.
func Decide(v View) Decision {
	if v.HasLeader() {
		return Decision{}
	}
	newest := v.newestLog()
	if newest == nil {
		// It is a first start. No cluster can form before all that are expected are here, so a second look delays none.
		allExpected := v.Expect > 0 && len(v.Others)+1 >= v.Expect && v.Unheard == 0
		return v.lookAgainUnless(allExpected || v.Expect == 1)
	}

	// The question is what could happen once this server runs.
	v.Self.Runs = true
	servers := v.servers()
	voters := placesOf(v.withKnownIDs(newest.Voters), servers)
	if d := v.waitForNewestLog(voters, &servers[0]); d.Waits() {
		return d
	}
	if d := v.waitWhileOlderLogCouldWin(voters, servers); d.Waits() {
		return d
	}
	if holder, waits := v.dataThatWouldBeLeftOut(); waits {
		return Decision{Reason: WouldBootstrap, For: holder, Empty: v.Self}
	}

	// A server that completes a running quorum is needed now. Otherwise a second look delays no election.
	completesQuorum := voters.count(place.runsWithData) >= voters.quorum()
	sawQuorum := v.Unheard == 0 && voters.haveQuorumOfDisks()
	return v.lookAgainUnless(completesQuorum || sawQuorum)
}

// NeedsSelf reports whether a quorum of voters with data is here with this server, and none runs without it.
func (v View) NeedsSelf() bool {
	if v.Self.isEmpty() {
		return false
	}
	voters := placesOf(v.Self.Log.Voters, v.servers())
	return voters.haveQuorumOfDisks() && voters.count(place.runsWithData) < voters.quorum()
}

func (v View) lookAgainUnless(isNeeded bool) Decision {
	missesSome := v.Unheard > 0 || v.Vacant > 0
	switch {
	case isNeeded:
		return Decision{}
	case v.Slow > 0 && v.Watched < lookAtSlow:
		return Decision{Reason: Looking}
	case missesSome && v.Watched < SecondLook:
		return Decision{Reason: Looking}
	}
	return Decision{}
}

// waitForNewestLog applies where an empty server would vote. self is the entry that voters point to.
func (v View) waitForNewestLog(voters places, self *Server) Decision {
	empty, emptyVotes := v.emptyVoter(voters)
	if !emptyVotes {
		return Decision{}
	}
	if !voters.showAllCommitted() {
		return Decision{Reason: VotersAway, Away: voters.away(), Empty: empty}
	}

	last := voters.newest()
	var withNewest []*Server
	for _, p := range voters {
		if p.holdsLog(last) {
			withNewest = append(withNewest, p.holder)
		}
	}
	switch {
	case last == (Position{}):
		// No voter has a disk, so there is nothing to lose.
		return Decision{}
	case len(withNewest) == 0:
		// An empty server runs at the old address of the voter with the newest log, which takes its place back by starting.
		return Decision{Reason: NewestFirst, For: v.ownerOf(last), Empty: empty}
	case slices.Contains(withNewest, self):
		// It has every write, and votes for no log that lacks one.
		return Decision{}
	case !slices.ContainsFunc(withNewest, func(s *Server) bool { return s.Runs }):
		return Decision{Reason: NewestFirst, For: *withNewest[0], Empty: empty}
	}
	return Decision{}
}

// emptyVoter returns an empty server that would vote once this one runs.
func (v View) emptyVoter(voters places) (Server, bool) {
	for _, p := range voters {
		if p.runs() && p.votesAsEmpty() {
			return *p.holder, true
		}
	}
	// Where the voters' IDs are not known, an empty server that keeps its ID may be one of those that seem to be away.
	mayBeVoter := v.Self.isEmpty() && v.Self.ID != "" &&
		slices.ContainsFunc(voters.away(), func(voter Voter) bool { return voter.ID == "" })
	return v.Self, mayBeVoter
}

func (v View) ownerOf(last Position) Server {
	return *find(v.servers(), func(s Server) bool { return !s.isEmpty() && s.Log.Last == last })
}

// dataThatWouldBeLeftOut returns a waiting server with data, if this empty one could complete bootstrap_expect without it.
// Consul does not bootstrap beside a server with data that runs.
func (v View) dataThatWouldBeLeftOut() (Server, bool) {
	if !v.Self.isEmpty() || v.Expect == 0 {
		return Server{}, false
	}
	empty := 1
	var waiting Server
	for _, s := range v.Others {
		switch {
		case s.isEmpty():
			empty++
		case s.Runs:
			return Server{}, false
		default:
			waiting = s
		}
	}
	return waiting, empty >= v.Expect
}
