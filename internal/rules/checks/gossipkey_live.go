package checks

import (
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// keyAccepted says which peer accepts the key. If the peers refuse it, diagnoseCluster reports that.
func keyAccepted(s agent.Start) []finding.Finding {
	if s.Peers.Survey == nil || !s.Key.Known {
		return nil
	}
	if s.KeyAgreement == nil {
		return one(finding.Unchecked("the key against a peer: %v", s.Peers.Survey.List.Err))
	}

	proof := s.KeyAgreement.Proof
	switch {
	case !proof.Agrees():
		return nil
	case proof.Match == gossip.PeerHasNone:
		f := finding.OK("peer %v has no key yet, and this agent does not insist on one", proof.Peer)
		return one(f.From(s.Key.Source))
	case len(s.Key.Ring) > 0:
		return one(finding.OK("peer %v accepts the key", proof.Peer).From(s.Key.Source))
	}
	return one(finding.OK("peer %v accepts plain text", proof.Peer))
}
