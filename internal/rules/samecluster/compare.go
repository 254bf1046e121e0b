package samecluster

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

// Relation is whose cluster the other pool is.
type Relation int

// The relations. Only Ours permits a join.
const (
	Unknown Relation = iota
	Ours
	// Another is another cluster that Consul's own join would merge with ours.
	Another
	// Refused is another cluster that Consul's own join would turn away.
	Refused
)

var relationNames = map[Relation]string{Unknown: "unknown", Ours: "ours", Another: "another cluster", Refused: "refused"}

func (r Relation) String() string { return relationNames[r] }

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

// Compare tells whose cluster theirs is. refused says that Consul's own join would
// fail on the datacenter, the key or a duplicate ID.
func Compare(ours, theirs Side, refused bool) Relation {
	twoLeaders := ours.Leader.IsValid() && theirs.Leader.IsValid() && ours.Leader != theirs.Leader
	switch {
	case refused:
		return Refused
	case twoLeaders:
		return Another
	case ours.Blank || theirs.Blank:
		// A join costs no data.
		return Ours
	case anyPair(ours.servers(), theirs.servers(), isSame):
		return Ours
	case len(ours.Raft) == 0 || len(theirs.Raft) == 0:
		return Unknown
	case !anyPair(ours.servers(), theirs.servers(), mayBeSame):
		return Another
	case ours.knowsOnlyAddresses() && len(ours.Raft) > 1 && sameAddresses(ours.Raft, theirs.Raft):
		// One address may have been reused, but hardly all.
		return Ours
	}
	return Unknown
}

// CompareByList is Compare for a pool whose servers have not been asked. Beside
// a leader of ours it is always Unknown, since no list shows a second leader.
func CompareByList(ours Side, theirs gossip.List) Relation {
	if ours.Leader.IsValid() {
		return Unknown
	}
	return Compare(ours, Listed(theirs), false)
}

// CompareUnlisted is Compare for a pool that no join entry gives. It is ours only if its raft
// still counts the server at self. Raft reaches that server anyway, so a join puts no data at risk.
func CompareUnlisted(ours, theirs Side, self netip.AddrPort) Relation {
	if !hasAddress(theirs.Raft, self) {
		return Unknown
	}
	return Compare(ours, theirs, false)
}

func (s Side) servers() []Server { return slices.Concat(s.Raft, s.Known) }

// knowsOnlyAddresses is true where the side's log could not be read, and some server's ID is missing.
func (s Side) knowsOnlyAddresses() bool {
	return slices.ContainsFunc(s.Raft, func(server Server) bool { return server.ID == "" })
}

func isSame(a, b Server) bool {
	if a.ID == "" || a.ID != b.ID {
		return false
	}
	if a.Derived || b.Derived {
		return a.Addr == b.Addr
	}
	return true
}

func mayBeSame(a, b Server) bool {
	if a.ID == "" || b.ID == "" {
		return a.Addr == b.Addr
	}
	return a.ID == b.ID
}

func anyPair(ours, theirs []Server, fits func(a, b Server) bool) bool {
	for _, a := range ours {
		for _, b := range theirs {
			if fits(a, b) {
				return true
			}
		}
	}
	return false
}

func sameAddresses(ours, theirs []Server) bool {
	for _, server := range ours {
		if !hasAddress(theirs, server.Addr) {
			return false
		}
	}
	return len(ours) == len(theirs)
}

func hasAddress(servers []Server, addr netip.AddrPort) bool {
	return slices.ContainsFunc(servers, func(server Server) bool { return server.Addr == addr })
}
