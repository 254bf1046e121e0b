package agent

import (
	"net/netip"
	"slices"
	"strconv"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
)

// Answers are what running agents said beyond the members and the key. A
// question that was not put has its zero value.
type Answers struct {
	// UDP is about the peer that gave the Survey's list. Absent means that it
	// answered over TCP all the while that it did not over UDP.
	UDP        gossip.Answer
	Handshakes []Handshake
	// TokenKnown is whether the cluster knows the agent's token.
	TokenKnown *Fact[bool]
	// Pools are the lists of peers that the Survey's list does not hold.
	Pools []gossip.List
	Views []View
}

// Handshake is how the agent's TLS settings fare with one server's RPC port.
type Handshake struct {
	Server gossip.Member
	Fact[consulapi.Handshake]
	// Plain means that the agent speaks no TLS. The Fact then has only an Err, if any.
	Plain bool
}

// View is whom one server takes for the leader.
type View struct {
	// Name is the server's own, or its address if it is in no list.
	Name string
	// RPC is its address in raft. Leader is invalid if it knows none.
	RPC, Leader netip.AddrPort
}

// ExpectsOtherThan reports whether this new server and another could never hold a first election together.
func (f Facts) ExpectsOtherThan(server gossip.Member) bool {
	own, theirs := f.Config.BootstrapExpect.V, server.Tag("expect")
	return f.Config.Server.V && !f.Disk.V.RaftState.V && own > 1 && theirs != "" && theirs != strconv.Itoa(own)
}

// SeparatePools keeps one list of each group of agents that know nothing of the
// others. A restarted agent that is still alone shares its name with its old entry.
func SeparatePools(lists []gossip.List) (pools []gossip.List) {
	seen := map[string]bool{}
	// The largest first, since it may be what links two small ones.
	for _, list := range slices.SortedStableFunc(slices.Values(lists), func(a, b gossip.List) int { return len(b.Members) - len(a.Members) }) {
		if !slices.ContainsFunc(list.Members, func(m gossip.Member) bool { return m.Running() && seen[m.Name] }) {
			pools = append(pools, list)
		}
		for _, m := range list.Members {
			seen[m.Name] = seen[m.Name] || m.Running()
		}
	}
	return pools
}
