package agent

import (
	"net/netip"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// MostAsked is how many peers of one kind are asked at a time.
const MostAsked = 8

// Peers are the facts that came over the network. The zero value means that nobody was asked.
type Peers struct {
	// Round is the lookup that the gate ended on.
	Round dnswait.Round
	// Explained means that the gate has already logged what Round shows.
	Explained bool
	// ListedSelf means that some round gave the agent itself.
	ListedSelf bool
	// Listed are the other agents of the last round that gave any, but for those of another cluster.
	Listed []netip.AddrPort
	// Met are the addresses, from the join entries or from a call, at which the agent's own cluster answered.
	Met []netip.AddrPort
	// Election is whether a dry run found that the start would wait, for fear of an empty disk.
	// Its Err says why that cannot be told.
	Election Fact[election.Decision]
	// Survey is nil if there was no address to ask.
	Survey *Survey
}

// Survey is what running agents said.
type Survey struct {
	// List is the members of the agent's own datacenter.
	List Fact[gossip.List]
	// Foreign are the lists of peers in other datacenters.
	Foreign []gossip.List
	// Proofs has an entry for each peer that answered about the key.
	Proofs []gossip.KeyProof
	// Strangers are the peers of the last round that belong to another cluster, which Consul would merge with ours.
	Strangers []netip.AddrPort
	// KeyInUse is the index in Key.Ring of the key that the peers speak with.
	KeyInUse int
	// Namesake is the member with the agent's name. Holder is one of another
	// name with the agent's LikelyID.
	Namesake, Holder *ProbedMember
	// InRaft is asked only for a server that may keep a host-based ID.
	InRaft RaftEntry
}

// RaftEntry is what the running servers' raft configuration has at the agent's address.
type RaftEntry struct {
	Exists bool
	// ID is empty unless a leader has told it.
	ID string
}

func (p Peers) namesake() *ProbedMember {
	if p.Survey == nil {
		return nil
	}
	return p.Survey.Namesake
}
