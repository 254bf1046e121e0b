package checks

import (
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// failWhatKeepsOut is for a dry run beside the running agent. A start has nothing to lose by trying, so there
// these faults only warn. A restart would trade a working agent for one that stays out of its cluster.
func failWhatKeepsOut(findings []finding.Finding, s agent.Start, cluster diagnosis.Cluster) {
	for i, f := range findings {
		findings[i] = f.FatalIf(f.KeepsOut || isShutOutByPeers(f, s, cluster))
	}
}

// isShutOutByPeers tells a fault that leaves the agent no way in from one that concerns only some of its peers.
func isShutOutByPeers(f finding.Finding, s agent.Start, cluster diagnosis.Cluster) bool {
	survey := s.Peers.Survey
	metItsPool := survey != nil && survey.List.Known()
	// A client leaves as it stops, and so forgets its peers.
	needsJoinEntries := !s.Config.Server.V && !s.Config.Rejoin.V && !s.Joins.UseProvider()

	switch f.Code {
	case finding.TLSRejected, finding.TLSExpiry, finding.RPCBlocked:
		return reachesNoServer(s, cluster)
	case finding.KeyMismatch:
		return s.KeyAgreement != nil && !s.KeyAgreement.Proof.CanTalk
	case finding.DatacenterMismatch, finding.PeerPort:
		return !metItsPool
	case finding.PeerUnresolved, finding.PeerWildcard, finding.PeerInvalid:
		return needsJoinEntries && s.Policy.Asks && len(s.Peers.Round.Others) == 0
	case finding.NameTaken:
		return survey != nil && survey.Namesake != nil && survey.Namesake.Presence == gossip.Present
	}
	return false
}

// reachesNoServer is true if other servers were asked, and RPC would work with none.
func reachesNoServer(s agent.Start, cluster diagnosis.Cluster) bool {
	asked := false
	for _, peer := range cluster.Agents[1:] { // the first is the agent itself
		if peer.Raft == nil && peer.RaftErr == nil && !showedCertificate(peer) {
			continue
		}
		if takesRPC(s, peer) {
			return false
		}
		asked = true
	}
	return asked
}

func takesRPC(s agent.Start, server diagnosis.ObservedAgent) bool {
	switch {
	case server.NeedsTLS, server.HasNoTLS, server.TLS.Untrusted != nil:
		return false
	case server.TLS.Refused != nil:
		return s.Config.AutoTLS() && !s.Config.RPC().HasCertificate() // it has yet to be issued one
	}
	return server.Raft != nil || showedCertificate(server)
}
