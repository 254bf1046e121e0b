// Package samecluster tells whether another pool of agents is our cluster. The name of
// the datacenter proves little, since most are dc1. Neither does a key that
// staging shares with production, nor a server ID that was derived from a name.
package samecluster

import (
	"net/netip"
	"slices"
)

// Relation is whose cluster the other pool is.
type Relation int

// The verdicts. Only Ours permits a join.
const (
	Unknown Relation = iota
	Ours
	// Another is another cluster that Consul's own join would merge with ours.
	Another
	// Refused is another cluster that Consul's own join would turn away.
	Refused
)

func (v Relation) String() string {
	return [...]string{"unknown", "ours", "another cluster", "refused"}[v]
}

// Server is what one source tells of a server. The RPC port tells no ID.
type Server struct {
	ID string `json:"id"`
	// Addr is its address in raft.
	Addr netip.AddrPort `json:"address"`
	// Derived means that its namesake in any other cluster may have the same ID.
	Derived bool `json:"derived,omitempty"`
}

// Side is an agent with the pool that it is in. The zero value knows nothing.
type Side struct {
	// Blank means that the side is known to hold no data, and to have known no server that does.
	Blank bool
	// Leader is the raft address of the leader, if there is one.
	Leader netip.AddrPort
	// Raft is the raft configuration.
	Raft []Server
	// Known are the servers that the side lists, or has known.
	Known []Server
}

// Compare compares the sides. refused says that Consul's own join would fail on
// the datacenter, the key or a duplicate ID.
func Compare(ours, theirs Side, refused bool) Relation {
	switch {
	case refused:
		return Refused
	case ours.Leader.IsValid() && theirs.Leader.IsValid() && ours.Leader != theirs.Leader:
		return Another
	case ours.Blank || theirs.Blank, anyPair(ours.servers(), theirs.servers(), same):
		return Ours
	case len(ours.Raft) == 0 || len(theirs.Raft) == 0:
		return Unknown
	case !anyPair(ours.servers(), theirs.servers(), mayBeSame):
		return Another
	// Where our log cannot be read there are only addresses. One may have been reused, but hardly all.
	case len(ours.Raft) > 1 && slices.ContainsFunc(ours.Raft, func(s Server) bool { return s.ID == "" }) && sameAddresses(ours.Raft, theirs.Raft):
		return Ours
	}
	return Unknown
}

func (s Side) servers() []Server { return slices.Concat(s.Raft, s.Known) }

func same(a, b Server) bool {
	return a.ID != "" && a.ID == b.ID && (!a.Derived && !b.Derived || a.Addr == b.Addr)
}

func mayBeSame(a, b Server) bool {
	if a.ID == "" || b.ID == "" {
		return a.Addr == b.Addr
	}
	return a.ID == b.ID
}

func anyPair(ours, theirs []Server, fits func(a, b Server) bool) bool {
	return slices.ContainsFunc(ours, func(a Server) bool {
		return slices.ContainsFunc(theirs, func(b Server) bool { return fits(a, b) })
	})
}

func sameAddresses(ours, theirs []Server) bool {
	return len(ours) == len(theirs) && !slices.ContainsFunc(ours, func(a Server) bool {
		return !slices.ContainsFunc(theirs, func(b Server) bool { return a.Addr == b.Addr })
	})
}
