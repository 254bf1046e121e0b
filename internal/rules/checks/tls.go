package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// tlsFiles judges the agent's own CA, certificate and key.
func tlsFiles(l agent.Local) (findings []finding.Finding) {
	if l.Config.Incomplete() {
		return one(configUnread())
	}
	for _, credentials := range l.TLS {
		found := slices.Concat(fileFaults(l, credentials), lacking(l, credentials), expiries(l, credentials))
		for _, f := range found {
			// The protocols mostly share their files and settings.
			if !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	if len(l.TLS) > 0 && finding.FirstFailure(findings) == nil {
		findings = append(findings, unfitForPeers(l, l.TLS[0])...)
	}
	return finding.OrElse(findings, tlsSummary(l))
}

func tlsSummary(l agent.Local) finding.Finding {
	for _, credentials := range l.TLS {
		if chain := credentials.Chain; len(chain) > 0 {
			return finding.OK("%s is valid until %s", credentials.CertFile.V, diagnosis.Date(chain[0].NotAfter)).From(credentials.CertFile.Source)
		}
	}
	switch {
	case l.Config.AutoTLS():
		return finding.OK("the servers will issue this agent's certificate")
	case l.Config.UsesTLS():
		return finding.OK("this agent shows no certificate of its own")
	}
	return finding.OK("TLS is off")
}
