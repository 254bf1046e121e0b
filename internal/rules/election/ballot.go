package election

import "slices"

// waitWhileOlderLogCouldWin tries each older log as a candidate. Each counts the voters of its own log,
// so a server that raft has removed can still win among the voters that it remembers.
func (v View) waitWhileOlderLogCouldWin(voters places, servers []Server) Decision {
	turn := turn{view: v, servers: servers, self: &servers[0], voters: voters}
	needed := v.logWithEveryWrite(voters)
	for i := range servers {
		older := &servers[i]
		if older.isEmpty() || older.Log.Last.Compare(needed) >= 0 {
			continue
		}
		votes, quorum := turn.votesFor(older)
		empty := slices.IndexFunc(votes, place.votesAsEmpty)
		if len(votes) < quorum || empty < 0 || !votes.include(turn.self) {
			continue
		}

		if newest := turn.winnerWithoutSelf(needed); newest != nil {
			return Decision{Reason: LeaderFirst, For: *newest, Empty: *votes[empty].holder, Older: *older}
		}
		return Decision{Reason: NoSafeElection, Away: voters.away(), For: v.ownerOf(needed), Empty: *votes[empty].holder, Older: *older}
	}
	return Decision{}
}

// logWithEveryWrite is where a log must end to be safe to elect. With too few of the voters' disks, the only
// copy of a write may be on a server that does not vote: one that has left, or one that awaits its vote.
func (v View) logWithEveryWrite(voters places) Position {
	if voters.haveQuorumOfDisks() {
		return voters.newest()
	}
	return v.newestLog().Last
}

// turn says which servers may be running when self starts.
//
// Other servers that wait may decide to start at this same moment. So all take turns in one order,
// and each counts those before it as running. Just enough then start to elect the newest log.
type turn struct {
	view View
	// servers are those of the view. self and all places point into it.
	servers []Server
	self    *Server
	// voters are those of the newest log.
	voters places
}

func (t turn) countsAsRunning(s *Server) bool {
	if s.Runs {
		return true
	}
	if t.rank(s) != t.rank(t.self) {
		return t.rank(s) < t.rank(t.self)
	}
	return s.Addr.Compare(t.self.Addr) < 0
}

// rank puts the voters with data first, since they do not wait at all until an empty server runs.
// Those that the newest log does not list come last, since it needs none of them.
func (t turn) rank(s *Server) int {
	switch {
	case !t.voters.include(s):
		return 3
	case s.isEmpty():
		return 2
	}
	return 1
}

// votesFor returns the places that would vote for a server with a log, and how many it needs.
func (t turn) votesFor(candidate *Server) (votes places, quorum int) {
	ballot := t.ballotOf(candidate)
	if !t.countsAsRunning(candidate) || !ballot.hasCandidate(candidate) {
		return nil, ballot.quorum()
	}
	for _, p := range ballot {
		if p.holder != nil && t.countsAsRunning(p.holder) && p.holder.wouldVoteFor(candidate.Log) {
			votes = append(votes, p)
		}
	}
	return votes, ballot.quorum()
}

// ballotOf returns the voters of the candidate's log. A voter whose ID is not known may be any server at a new address,
// so such places go to those that favour the candidate most: to itself, then to self, and then to the others.
func (t turn) ballotOf(candidate *Server) places {
	ballot := placesOf(t.view.withKnownIDs(candidate.Log.Voters), t.servers)
	claimants := []*Server{candidate}
	for i := range t.servers {
		claimants = append(claimants, &t.servers[i])
	}
	for _, s := range claimants {
		free := slices.IndexFunc(ballot, func(p place) bool { return p.holder == nil && p.voter.ID == "" })
		favours := t.countsAsRunning(s) && s.wouldVoteFor(candidate.Log)
		if free >= 0 && favours && !ballot.include(s) && t.view.mayBeVoterOf(candidate.Log, *s) {
			ballot[free].holder = s
			ballot[free].disk = s.Log
		}
	}
	return ballot
}

// winnerWithoutSelf returns a server whose log reaches needed, and that can be elected while self waits.
func (t turn) winnerWithoutSelf(needed Position) *Server {
	for i := range t.servers {
		s := &t.servers[i]
		if s.isEmpty() || s.Log.Last.Compare(needed) < 0 {
			continue
		}
		votes, quorum := t.votesFor(s)
		if votes.count(func(p place) bool { return p.holder != t.self }) >= quorum {
			return s
		}
	}
	return nil
}
