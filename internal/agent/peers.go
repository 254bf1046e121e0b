package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/gossip"
)

// Peers are the facts that came over the network. The zero value means that nobody was asked.
type Peers struct {
	// Round is the lookup that the gate ended on.
	Round dnswait.Round
	// Explained means that a gate has told its own story of Round.
	Explained bool
	// GaveUp means that the gate opened without the peers that it waited for.
	GaveUp bool
	// Unsteady means that it opened without a full streak, for a new server or
	// after a long wait. Consul's own lookup may then well fail or stall.
	Unsteady bool
	// Caller is an agent of the cluster that called while DNS gave only strangers.
	Caller netip.AddrPort
	// Survey is nil if there was no address to ask.
	Survey *Survey
	// Answers are what the peers said beyond the Survey.
	Answers Answers
}

// Survey is what running agents said.
type Survey struct {
	// List is the members of the agent's own datacenter.
	List Fact[gossip.List]
	// Foreign are the lists of peers in other datacenters.
	Foreign []gossip.List
	// Proofs has an entry for each peer that answered about the key.
	Proofs []gossip.KeyProof
	// Listed counts the peers of the join entries that could have been asked.
	Listed int
	// KeyInUse is the index in Key.Ring of the key that the peers speak with.
	KeyInUse int
	// Namesake is the member with the agent's name. Holder is one of another
	// name with the agent's LikelyID.
	Namesake, Holder *Sighting
}

// Sighting is a listed member, and whether it runs.
type Sighting struct {
	gossip.Member
	Answer gossip.Answer
}

// KeyVerdict is what the peers' proofs come to.
type KeyVerdict struct {
	Proof gossip.KeyProof
	// Fatal means that Consul is about to save, for good, a key that the cluster refuses.
	Fatal bool
	// MayBeStrangers means that DNS gave the address, and the record may be stale.
	MayBeStrangers bool
}

// JudgeKey returns nil if no peer answered about the key.
func (l Local) JudgeKey(p Peers) *KeyVerdict {
	if p.Survey == nil || len(p.Survey.Proofs) == 0 {
		return nil
	}
	proofs := p.Survey.Proofs
	for _, agrees := range []func(gossip.KeyProof) bool{
		func(proof gossip.KeyProof) bool { return proof.CanTalk },
		func(proof gossip.KeyProof) bool { return proof.Match == gossip.Accepted },
	} {
		if i := slices.IndexFunc(proofs, agrees); i >= 0 {
			return &KeyVerdict{Proof: proofs[i]}
		}
	}
	// A few strangers among peers that are not up yet must not stop a cluster from forming.
	outvoted := 2*len(proofs) > p.Survey.Listed && !l.Joins.UseProvider()
	return &KeyVerdict{
		Proof: proofs[0],
		Fatal: outvoted && !l.Key.FromKeyring && !l.Config.DisableKeyringFile.V,
		MayBeStrangers: slices.ContainsFunc(proofs, func(proof gossip.KeyProof) bool {
			return slices.Contains(resolved(p.Round), proof.Peer)
		}),
	}
}

// resolved returns the other agents that names gave, as against literal entries.
func resolved(round dnswait.Round) (addrs []netip.AddrPort) {
	for _, result := range round.Results {
		if IsName(result.Peer) {
			addrs = append(addrs, result.Others...)
		}
	}
	return addrs
}
