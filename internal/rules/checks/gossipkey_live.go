package checks

import (
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func keyAmongPeers(s agent.Start) []finding.Finding {
	verdict := s.KeyVerdict
	switch {
	case s.Peers.Survey == nil || !s.Key.Known:
		return nil
	case verdict == nil:
		return one(finding.Skip("could not check the key against a peer: %v", s.Peers.Survey.List.Err))
	}
	f := keyProof(verdict.Proof, len(s.Key.Ring) > 0).From(s.Key.Source)
	if verdict.MayBeStrangers {
		f.Hint = "Either this key is wrong, or a stale DNS record points to another cluster: check whose that address is. " + f.Hint
	}
	return one(f.FatalIf(verdict.Fatal))
}

func keyProof(proof gossip.KeyProof, haveKey bool) finding.Finding {
	const code = finding.KeyMismatch
	const useTheirs = "Give this agent the cluster's primary key; `consul keyring -list` on a member shows it. " +
		"A keyring file in serf/ must be replaced too."
	switch proof.Match {
	case gossip.Rejected:
		return finding.Warn(code, useTheirs, "peer %v rejects the key: it has another", proof.Peer)
	case gossip.PeerUsesOther:
		return finding.Warn(code, "List both keys in the key file, or let the rotation finish. "+useTheirs,
			"peer %v holds the key, but speaks with another that this agent lacks: a key rotation is under way", proof.Peer)
	case gossip.PeerLacksFirst:
		return finding.Warn(code, useTheirs, "peer %v holds a key of the keyring, but not its primary: this agent missed a key rotation", proof.Peer)
	case gossip.WeHaveNone:
		return finding.Warn(code, useTheirs, "peer %v encrypts its gossip, and this agent has no key", proof.Peer)
	case gossip.PeerHasNone:
		if proof.CanTalk {
			return finding.OK("peer %v has no key yet, and this agent does not insist on one", proof.Peer)
		}
		return finding.Warn(code, "Drop the key, or bring it in with encrypt_verify_incoming and encrypt_verify_outgoing set to false on every agent first.",
			"this agent has a key, and peer %v has none", proof.Peer)
	}
	switch {
	case !proof.CanTalk:
		return finding.Warn(code, "Turn encrypt_verify_outgoing on everywhere before encrypt_verify_incoming anywhere.",
			"peer %v holds the key, but one side sends plain text that the other refuses", proof.Peer)
	case haveKey:
		return finding.OK("peer %v accepts the key", proof.Peer)
	}
	return finding.OK("peer %v accepts plain text", proof.Peer)
}
