// Package kin tells whether another pool of agents is our cluster. The name of
// the datacenter proves little, since most are dc1, and neither does a key
// that staging shares with production.
package kin

import (
	"net/netip"
	"slices"
)

// Verdict is whose cluster the other pool is.
type Verdict int

// The verdicts. Only Ours permits a join.
const (
	Unknown Verdict = iota
	Ours
	// Another is another cluster that Consul's own join would merge with ours.
	Another
	// Refused is another cluster that Consul's own join would turn away.
	Refused
)

func (v Verdict) String() string {
	return [...]string{"unknown", "ours", "another cluster", "refused"}[v]
}

// Server is an entry of a raft configuration. The RPC port tells no ID.
type Server struct {
	ID   string
	Addr netip.AddrPort
}

// Side is an agent with the pool that it is in. The zero value knows nothing.
type Side struct {
	// Blank means that the side is known to hold no data, and to have known no server that does.
	Blank bool
	// Leader is the raft address of the leader, if there is one.
	Leader netip.AddrPort
	// Raft is the raft configuration.
	Raft []Server
	// ServerIDs are those of the servers that the side lists, or has known.
	ServerIDs []string
}

// Whose compares the sides. refused says that Consul's own join would fail on
// the datacenter, the key or a duplicate ID.
func Whose(ours, theirs Side, refused bool) Verdict {
	switch {
	case refused:
		return Refused
	case ours.Leader.IsValid() && theirs.Leader.IsValid() && ours.Leader != theirs.Leader:
		return Another
	case ours.Blank || theirs.Blank:
		return Ours
	case slices.ContainsFunc(ours.ids(), func(id string) bool { return id != "" && slices.Contains(theirs.ids(), id) }):
		return Ours
	case len(ours.Raft) == 0 || len(theirs.Raft) == 0:
		return Unknown
	}
	// Where the log cannot be read there are only addresses, and a single one may have been reused.
	switch shared := ours.addressesIn(theirs); {
	case shared == 0:
		return Another
	case shared > 1 && shared == len(ours.Raft) && shared == len(theirs.Raft) && ours.Raft[0].ID == "":
		return Ours
	}
	return Unknown
}

func (s Side) ids() []string {
	ids := slices.Clone(s.ServerIDs)
	for _, server := range s.Raft {
		ids = append(ids, server.ID)
	}
	return ids
}

func (s Side) addressesIn(other Side) (shared int) {
	for _, server := range s.Raft {
		if slices.ContainsFunc(other.Raft, func(o Server) bool { return o.Addr == server.Addr }) {
			shared++
		}
	}
	return shared
}
