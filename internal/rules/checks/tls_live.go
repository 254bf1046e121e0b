package checks

import (
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func handshakeMade(s agent.Start, c diagnosis.Cluster) (unchecked []finding.Finding) {
	for _, a := range c.Agents[1:] {
		switch {
		case len(a.TLS.Chain) > 0 && a.TLS.Refused != nil:
			return one(finding.OK("this agent accepts the certificate of server %.100s, and has yet to be issued its own", a.Name))
		case len(a.TLS.Chain) > 0:
			return one(finding.OK("the handshake with server %.100s succeeds", a.Name))
		case a.NoRaft != nil && s.Config.SpeaksTLS():
			unchecked = one(finding.Unchecked("the handshake with server %.100s: %v", a.Name, a.NoRaft))
		}
	}
	return unchecked
}
