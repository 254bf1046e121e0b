package checks

import (
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// keyAccepted leaves a disagreement to the rules about a cluster.
func keyAccepted(s agent.Start) []finding.Finding {
	switch verdict := s.KeyAgreement; {
	case s.Peers.Survey == nil || !s.Key.Known:
		return nil
	case verdict == nil:
		return one(finding.Unchecked("the key against a peer: %v", s.Peers.Survey.List.Err))
	case !verdict.Proof.Agrees():
		return nil
	case verdict.Proof.Match == gossip.PeerHasNone:
		return one(finding.OK("peer %v has no key yet, and this agent does not insist on one", verdict.Proof.Peer).From(s.Key.Source))
	case len(s.Key.Ring) > 0:
		return one(finding.OK("peer %v accepts the key", verdict.Proof.Peer).From(s.Key.Source))
	}
	return one(finding.OK("peer %v accepts plain text", s.KeyAgreement.Proof.Peer))
}
