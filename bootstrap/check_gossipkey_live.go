package bootstrap

import (
	"github.com/consul-init/consul-init/internal/cluster"
	"github.com/consul-init/consul-init/internal/datadir"
)

// liveKeyFindings fails only when every peer that answers disagrees and there is
// no keyring file yet: the moment before Consul saves a bad key for good.
func liveKeyFindings(a *agent) []Finding {
	keys, known := a.gossipKeys()
	switch {
	case a.survey == nil || !known:
		return nil
	case len(a.survey.Proofs) == 0:
		return []Finding{skip("could not check the key against a peer: %v", a.survey.KeyErr)}
	}
	proof := a.survey.Proofs[len(a.survey.Proofs)-1]
	for _, other := range a.survey.Proofs {
		if other.Match == cluster.Accepted && !proof.CanTalk {
			proof = other
		}
	}
	source := a.configuredKey().source
	if len(a.disk.keyring) > 0 {
		source = datadir.LANKeyring(a.config.DataDir.V)
	}
	nothingToLose := len(a.disk.keyring) > 0 || a.config.DisableKeyringFile.V
	fatal := !nothingToLose && !proof.CanTalk && proof.Match != cluster.Accepted
	return []Finding{proofFinding(proof, len(keys) > 0).from(source).fatalIf(fatal)}
}

func proofFinding(proof cluster.KeyProof, haveKey bool) Finding {
	const useTheirs = "Give this agent the cluster's primary key; `consul keyring -list` on a member shows it. " +
		"A keyring file in serf/ must be replaced too."
	switch proof.Match {
	case cluster.Rejected:
		return warn(useTheirs, "peer %v rejects the key: it has another", proof.Peer)
	case cluster.PeerUsesOther:
		return warn("Let the rotation finish. "+useTheirs,
			"peer %v holds the key, but speaks with another that this agent lacks: a key rotation is under way", proof.Peer)
	case cluster.PeerLacksFirst:
		return warn(useTheirs, "peer %v holds a key of the keyring, but not its primary: this agent missed a key rotation", proof.Peer)
	case cluster.WeHaveNone:
		return warn(useTheirs, "peer %v encrypts its gossip, and this agent has no key", proof.Peer)
	case cluster.PeerHasNone:
		if proof.CanTalk {
			return ok("peer %v has no key yet, and this agent does not insist on one", proof.Peer)
		}
		return warn("Drop the key, or bring it in with encrypt_verify_incoming and encrypt_verify_outgoing set to false on every agent first.",
			"this agent has a key, and peer %v has none", proof.Peer)
	}
	switch {
	case !proof.CanTalk:
		return warn("Turn encrypt_verify_outgoing on everywhere before encrypt_verify_incoming anywhere.",
			"peer %v holds the key, but one side sends plain text that the other refuses", proof.Peer)
	case haveKey:
		return ok("peer %v accepts the key", proof.Peer)
	}
	return ok("peer %v accepts plain text", proof.Peer)
}
