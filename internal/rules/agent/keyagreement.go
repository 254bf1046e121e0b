package agent

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

// KeyAgreement is what the peers' answers about the key come to.
type KeyAgreement struct {
	// Proof is the answer that counts.
	Proof gossip.KeyProof
	// Fatal means that Consul is about to save, for good, a key that the cluster refuses.
	Fatal bool
}

// JudgeKey lets one peer that takes the key outweigh all that refuse it.
// It returns nil if no peer answered about the key.
func (l Local) JudgeKey(p Peers) *KeyAgreement {
	if p.Survey == nil || len(p.Survey.Proofs) == 0 {
		return nil
	}
	proofs := p.Survey.Proofs
	for _, proof := range proofs {
		if proof.CanTalk {
			return &KeyAgreement{Proof: proof}
		}
	}
	for _, proof := range proofs {
		if proof.Match == gossip.Accepted {
			return &KeyAgreement{Proof: proof}
		}
	}

	// All refuse. Only the peers that the join entries give can stop the start.
	var listed []gossip.KeyProof
	for _, proof := range proofs {
		if slices.Contains(p.Round.Others, proof.Peer) {
			listed = append(listed, proof)
		}
	}
	if len(listed) == 0 {
		return &KeyAgreement{Proof: proofs[0]}
	}
	fatal := l.Policy.Veto.OnKey && Outvoted(len(listed), len(p.Round.Others))
	return &KeyAgreement{Proof: listed[0], Fatal: fatal}
}

// Outvoted reports whether so many of the listed peers refuse the key that it must be wrong.
// A few strangers among peers that are not up yet must not stop a cluster from forming.
func Outvoted(refusing, listed int) bool {
	return 2*refusing > min(listed, MostAsked)
}
