package election

import (
	"cmp"
	"slices"
)

// place is one voter of a log, and the server that holds its place.
type place struct {
	voter Voter
	// holder gets the requests for this voter's vote. It is nil if the voter is away.
	holder *Server
	// disk is the voter's own log, if that is seen. Only that has what the voter acknowledged.
	disk *Log
}

// votesAsEmpty is true if the holder has none of what the voter acknowledged.
func (p place) votesAsEmpty() bool {
	if p.holder == nil {
		return false
	}
	holdsAnotherDisk := p.holder.Log != p.disk
	return p.holder.isEmpty() || holdsAnotherDisk
}

func (p place) runs() bool { return p.holder != nil && p.holder.Runs }

func (p place) runsWithData() bool { return p.runs() && !p.votesAsEmpty() }

// holdsLog reports whether the holder is the voter itself, with a log that ends at last.
func (p place) holdsLog(last Position) bool {
	return p.holder != nil && !p.votesAsEmpty() && p.disk.Last == last
}

// places are all voters of one log.
type places []place

// placesOf matches servers to voters as raft does: it sends a request to the server that runs
// with the voter's ID, and else to the voter's address.
func placesOf(voters []Voter, servers []Server) places {
	all := make(places, len(voters))
	for i, voter := range voters {
		byID := find(servers, func(s Server) bool { return s.hasIDOf(voter) })
		byAddress := find(servers, func(s Server) bool {
			// A voter that has moved to another's old address still holds only its own place.
			return s.Addr == voter.Addr && !slices.ContainsFunc(voters, s.hasIDOf)
		})
		p := place{voter: voter, holder: cmp.Or(byID, byAddress)}
		switch {
		case byID != nil:
			p.disk = byID.Log
		case byAddress != nil && voter.ID == "":
			p.disk = byAddress.Log
		}
		// Until the voter itself runs, its requests go to whoever runs at its old address.
		if byID != nil && !byID.Runs && byAddress != nil && byAddress.Runs {
			p.holder = byAddress
		}
		all[i] = p
	}
	return all
}

func find(servers []Server, matches func(Server) bool) *Server {
	if i := slices.IndexFunc(servers, matches); i >= 0 {
		return &servers[i]
	}
	return nil
}

func (all places) quorum() int { return len(all)/2 + 1 }

func (all places) count(matches func(place) bool) int {
	n := 0
	for _, p := range all {
		if matches(p) {
			n++
		}
	}
	return n
}

func (all places) away() []Voter {
	var voters []Voter
	for _, p := range all {
		if p.holder == nil {
			voters = append(voters, p.voter)
		}
	}
	return voters
}

// haveQuorumOfDisks is true if the voters' newest disk has every committed write.
// Each such write was on a quorum of disks, so any quorum of intact disks has a copy.
func (all places) haveQuorumOfDisks() bool {
	return all.count(func(p place) bool { return p.disk != nil }) >= all.quorum()
}

// showAllCommitted is true if no voter that is away can have the only copy of a committed write.
func (all places) showAllCommitted() bool { return all.haveQuorumOfDisks() || len(all.away()) == 0 }

// include reports whether the server holds a place, with its voter's data or without.
func (all places) include(s *Server) bool {
	return slices.ContainsFunc(all, func(p place) bool { return p.holder == s })
}

// hasCandidate reports whether the server is one of the voters itself. No other stands for election.
func (all places) hasCandidate(s *Server) bool {
	return slices.ContainsFunc(all, func(p place) bool { return p.holder == s && !p.votesAsEmpty() })
}

// newest is the position of the newest disk of a voter.
func (all places) newest() Position {
	var newest Position
	for _, p := range all {
		if p.disk != nil && p.disk.Last.Compare(newest) > 0 {
			newest = p.disk.Last
		}
	}
	return newest
}
