package checks

import (
	"errors"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// handshakeSummary names the first server that showed its certificate, or else the last that could not be asked.
func handshakeSummary(s agent.Start, cluster diagnosis.Cluster) []finding.Finding {
	peers := cluster.Agents[1:] // the first is the agent itself

	var unchecked []finding.Finding
	for _, peer := range peers {
		switch {
		case showedCertificate(peer) && peer.TLS.Refused != nil:
			return one(finding.OK(
				"this agent accepts the certificate of server %.100s; the servers issue its own at each start", peer.Name))
		case showedCertificate(peer) && errors.Is(peer.RaftErr, consulapi.ErrNoAnswer):
			// A server that refuses this agent's certificate says so only in its first reply.
			unchecked = one(finding.Unchecked("whether server %.100s accepts this agent: %v", peer.Name, peer.RaftErr))
		case showedCertificate(peer):
			return one(finding.OK("the handshake with server %.100s succeeds", peer.Name))
		case peer.RaftErr != nil && s.Config.SpeaksTLS():
			unchecked = one(finding.Unchecked("the handshake with server %.100s: %v", peer.Name, peer.RaftErr))
		}
	}
	return unchecked
}

func showedCertificate(peer diagnosis.ObservedAgent) bool { return len(peer.TLS.Chain) > 0 }
