package checks

import (
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// handshakeSummary names the first server that showed its certificate, or else the last that could not be asked.
func handshakeSummary(s agent.Start, cluster diagnosis.Cluster) []finding.Finding {
	peers := cluster.Agents[1:] // the first is the agent itself

	var unchecked []finding.Finding
	for _, peer := range peers {
		showedCertificate := len(peer.TLS.Chain) > 0
		switch {
		case showedCertificate && peer.TLS.Refused != nil:
			return one(finding.OK(
				"this agent accepts the certificate of server %.100s, and has yet to be issued its own", peer.Name))
		case showedCertificate:
			return one(finding.OK("the handshake with server %.100s succeeds", peer.Name))
		case peer.RaftErr != nil && s.Config.SpeaksTLS():
			unchecked = one(finding.Unchecked("the handshake with server %.100s: %v", peer.Name, peer.RaftErr))
		}
	}
	return unchecked
}
