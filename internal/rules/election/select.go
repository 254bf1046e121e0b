package election

import (
	"net/netip"
	"slices"
)

// Found is a server that was found at some address, which may belong to another cluster.
type Found struct {
	Server
	// Listed means that the join entries give its address. Others have called, or were named by another server.
	Listed bool
	// WasListed means that they give it, or did so earlier in this wait.
	WasListed bool
	// KnowsIDs are those of the servers in its member list, if it runs.
	KnowsIDs []string
}

// Claims reports whether the join entries have led an empty server to this one, and its log has that server as a voter.
// It will ask for that vote wherever the entries lead later.
func (f Found) Claims(self Server) bool {
	if !f.WasListed || f.isEmpty() || !self.isEmpty() {
		return false
	}
	return f.Log.hasVoterAt(self.Addr) || slices.ContainsFunc(f.Log.Voters, self.hasIDOf)
}

// SelectOurs leaves out the servers of other clusters. Their leader must not end
// the wait, and their logs must not start one. Any empty server stays, since it votes for whoever asks.
func SelectOurs(self Server, expect int, found []Found) []Server {
	if !self.isEmpty() {
		return selectRelated([]Server{self}, found)
	}

	// An empty server has only its join entries to go by.
	var claiming, listed, listedWithData []Server
	for _, f := range found {
		if f.Claims(self) {
			claiming = append(claiming, f.Server)
		}
		if f.Listed {
			listed = append(listed, f.Server)
		}
		if f.Listed && !f.isEmpty() {
			listedWithData = append(listedWithData, f.Server)
		}
	}
	switch {
	case len(claiming) > 0:
		return selectRelated(claiming, found)
	case len(listedWithData) > 0:
		return selectRelated(listedWithData, found)
	case expect > 0 && len(listed)+1 >= expect:
		// The entries give a whole new cluster. A caller with data had the address before it.
		return listed
	}
	var all []Server
	for _, f := range found {
		all = append(all, f.Server)
	}
	return all
}

func selectRelated(ours []Server, found []Found) []Server {
	var selected []Server
	for _, f := range found {
		if f.isEmpty() || slices.ContainsFunc(ours, f.isRelatedTo) {
			selected = append(selected, f.Server)
		}
	}
	return selected
}

// isRelatedTo reports whether the two know a server in common. Both have a log.
func (f Found) isRelatedTo(ours Server) bool {
	theirIDs := slices.Concat([]string{f.ID}, f.KnowsIDs)
	for _, voter := range f.Log.Voters {
		theirIDs = append(theirIDs, voter.ID)
	}
	knows := func(id string) bool { return id != "" && slices.Contains(theirIDs, id) }
	if knows(ours.ID) || slices.ContainsFunc(ours.Log.Voters, func(voter Voter) bool { return knows(voter.ID) }) {
		return true
	}
	// Two running servers tell only addresses. Each must count the other's.
	return !ours.Log.knowsIDs() && ours.Log.hasVoterAt(f.Addr) && f.Log.hasVoterAt(ours.Addr)
}

func (l *Log) hasVoterAt(addr netip.AddrPort) bool {
	return slices.ContainsFunc(l.Voters, func(voter Voter) bool { return voter.Addr == addr })
}
