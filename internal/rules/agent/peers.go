package agent

import (
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
)

// Peers are the facts that came over the network. The zero value means that nobody was asked.
type Peers struct {
	// Round is the lookup that the gate ended on.
	Round dnswait.Round
	// Explained means that a gate has told its own story of Round.
	Explained bool
	// ListedSelf means that some round gave the agent itself.
	ListedSelf bool
	// Listed are the other agents of the last round that gave any, but for those of another cluster.
	Listed []netip.AddrPort
	// Met are the addresses, from the join entries or from a call, at which the agent's own cluster answered.
	Met []netip.AddrPort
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
}

// ProbedMember is a listed member, and whether it runs.
type ProbedMember struct {
	gossip.Member
	Answer gossip.Presence
}

// KeyAgreement is what the peers' proofs come to.
type KeyAgreement struct {
	Proof gossip.KeyProof
	// Fatal means that Consul is about to save, for good, a key that the cluster refuses.
	Fatal bool
}

// JudgeKey returns nil if no peer answered about the key.
func (l Local) JudgeKey(p Peers) *KeyAgreement {
	if p.Survey == nil || len(p.Survey.Proofs) == 0 {
		return nil
	}
	proofs := p.Survey.Proofs
	for _, agrees := range []func(gossip.KeyProof) bool{
		func(proof gossip.KeyProof) bool { return proof.CanTalk },
		func(proof gossip.KeyProof) bool { return proof.Match == gossip.Accepted },
	} {
		if i := slices.IndexFunc(proofs, agrees); i >= 0 {
			return &KeyAgreement{Proof: proofs[i]}
		}
	}
	listed := slices.DeleteFunc(slices.Clone(proofs), func(proof gossip.KeyProof) bool { return !slices.Contains(p.Round.Others, proof.Peer) })
	return &KeyAgreement{Proof: slices.Concat(listed, proofs)[0], Fatal: l.Policy.VetoesKey && Outvoted(len(listed), len(p.Round.Others))}
}

// MostAsked bounds the peers of one kind that a question may reach for.
const MostAsked = 8

// Sample returns up to MostAsked of peers. It spreads the agents that start together over them.
func Sample(peers []netip.AddrPort) []netip.AddrPort {
	peers = slices.Clone(peers)
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	return peers[:min(len(peers), MostAsked)]
}

// Outvoted reports whether so many of the listed peers refuse the key that it must
// be wrong. A few strangers among peers that are not up yet must not stop a cluster from forming.
func Outvoted(refusing, listed int) bool { return 2*refusing > min(listed, MostAsked) }
