package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// tlsFiles judges the agent's own CA, certificate and key.
func tlsFiles(l agent.Local) []finding.Finding {
	if l.Config.Incomplete() {
		return one(configUnread())
	}

	var findings []finding.Finding
	for _, protocol := range l.TLS {
		found := slices.Concat(
			tlsFileFaults(l, protocol),
			exposedKey(protocol),
			missingTLSSettings(l, protocol),
			expiries(l, protocol),
		)
		for _, f := range found {
			// The protocols mostly share their files and settings, and a shared fault is reported once, for RPC.
			isSame := func(other finding.Finding) bool { return other.KeepsOutIf(f.KeepsOut) == f }
			if !slices.ContainsFunc(findings, isSame) {
				findings = append(findings, f)
			}
		}
	}

	if len(l.TLS) > 0 && finding.FirstFailure(findings) == nil {
		rpc := l.TLS[0]
		findings = append(findings, certificateForPeers(l, rpc)...)
	}
	return finding.OrElse(findings, tlsSummary(l))
}

func tlsSummary(l agent.Local) finding.Finding {
	for _, protocol := range l.TLS {
		if len(protocol.Chain) > 0 {
			until := diagnosis.Date(protocol.Chain[0].NotAfter)
			return finding.OK("%s is valid until %s", protocol.CertFile.V, until).From(protocol.CertFile.Source)
		}
	}

	switch {
	case l.Config.AutoTLS():
		return finding.OK("this agent has no certificate file, and will ask the servers for one")
	case l.Config.UsesTLS():
		return finding.OK("this agent shows no certificate of its own")
	}
	return finding.OK("TLS is off")
}
