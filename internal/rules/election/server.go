package election

import (
	"cmp"
	"net/netip"
	"slices"
	"time"
)

// Position is that of the last entry of a log. Raft prefers the log with the higher term, and then the higher index.
type Position struct {
	Term  uint64 `json:"term"`
	Index uint64 `json:"index"`
}

// Compare is positive if p is the newer one.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Term, other.Term), cmp.Compare(p.Index, other.Index))
}

// Voter is an entry of a raft configuration.
type Voter struct {
	// ID is empty if it is not known. A running server tells only the addresses.
	ID   string         `json:"id,omitempty"`
	Addr netip.AddrPort `json:"address"`
}

// Log is what a server's disk holds.
type Log struct {
	Last   Position `json:"last"`
	Voters []Voter  `json:"voters"`
}

// Server is a server of the cluster that runs, or waits to start. Servers that wait tell each other this, as JSON.
type Server struct {
	Name string `json:"name"`
	// ID is empty for a server that will get a random one, which no raft configuration can list.
	ID string `json:"id,omitempty"`
	// Addr is its address in raft.
	Addr netip.AddrPort `json:"address"`
	// Log is nil for an empty server: one with no log entry and no snapshot.
	Log *Log `json:"log,omitempty"`

	// Runs is false while consul-init holds it back.
	Runs bool `json:"-"`
	// Leads means that it names itself as the leader. Followers go on naming a dead one, so their word does not count.
	Leads bool `json:"-"`
}

func (s Server) isEmpty() bool { return s.Log == nil }

func (s Server) wouldVoteFor(candidate *Log) bool {
	return s.isEmpty() || s.Log.Last.Compare(candidate.Last) <= 0
}

func (s Server) hasIDOf(voter Voter) bool { return s.ID != "" && s.ID == voter.ID }

// View is what one server that wants to start can see.
type View struct {
	Self   Server
	Others []Server
	// Expect is the bootstrap_expect of Self, or 0.
	Expect int

	// Unheard counts the addresses that have yet to give their first answer, and Vacant those at which no server was found.
	Unheard, Vacant int
	// Slow counts those that have taken a connection, and not answered. A server that is starting or overloaded does that.
	Slow int
	// Watched is how long Self has been looking.
	Watched time.Duration
}

func (v View) servers() []Server { return append([]Server{v.Self}, v.Others...) }

// HasLeader reports whether some server names itself as the leader.
func (v View) HasLeader() bool {
	return slices.ContainsFunc(v.Others, func(s Server) bool { return s.Leads })
}

// newestLog returns nil if every server is empty. Of equal logs it prefers one whose voters' IDs are known.
func (v View) newestLog() *Log {
	var newest *Log
	for _, s := range v.servers() {
		switch {
		case s.isEmpty():
		case newest == nil || s.Log.Last.Compare(newest.Last) > 0:
			newest = s.Log
		case s.Log.Last == newest.Last && !newest.knowsIDs():
			newest = s.Log
		}
	}
	return newest
}

// withKnownIDs takes the IDs that a running server does not tell from the other logs. A place that
// a server with a log holds is left as it is, since that server may have been added after those logs ended.
func (v View) withKnownIDs(voters []Voter) []Voter {
	known := map[netip.AddrPort]string{}
	for _, s := range v.servers() {
		if s.isEmpty() {
			continue
		}
		for _, voter := range s.Log.Voters {
			known[voter.Addr] = cmp.Or(known[voter.Addr], voter.ID)
		}
	}
	for _, s := range v.servers() {
		if !s.isEmpty() {
			delete(known, s.Addr)
		}
	}
	voters = slices.Clone(voters)
	for i, voter := range voters {
		voters[i].ID = cmp.Or(voter.ID, known[voter.Addr])
	}
	return voters
}

// mayBeVoterOf is false for an empty server whose ID is new to a log, as far as the logs that give IDs tell.
func (v View) mayBeVoterOf(log *Log, s Server) bool {
	if s.ID == "" || !s.isEmpty() {
		return s.ID != ""
	}
	isNew := false
	for _, other := range v.servers() {
		if other.isEmpty() || !other.Log.knowsIDs() {
			continue
		}
		if slices.ContainsFunc(other.Log.Voters, s.hasIDOf) {
			return true
		}
		// A later log may lack the ID because raft has removed it.
		isNew = isNew || other.Log.Last.Compare(log.Last) <= 0
	}
	return !isNew
}

func (l *Log) knowsIDs() bool {
	return !slices.ContainsFunc(l.Voters, func(voter Voter) bool { return voter.ID == "" })
}
