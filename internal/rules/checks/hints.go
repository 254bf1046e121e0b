package checks

import (
	"strings"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

// forKubernetes starts the last part of a hint, which only Kubernetes' users need.
const forKubernetes = " In Kubernetes"

// unexpandedKeyOnHost takes the place of a hint that starts with Kubernetes, and so has no last part to drop.
const unexpandedKeyOnHost = "Consul expands no variables, and systemd expands ${NAME} only on the unit's command line. " +
	"Write the key itself, or use --gossip-key-file."

// withHintsForHost leaves Kubernetes out of the hints for an agent that systemd starts.
func withHintsForHost(l agent.Local, findings []finding.Finding) []finding.Finding {
	if !l.UnderSystemd {
		return findings
	}
	for i, f := range findings {
		hint := strings.Replace(f.Hint, keyring.UnexpandedFix, unexpandedKeyOnHost, 1)
		findings[i].Hint, _, _ = strings.Cut(hint, forKubernetes)
	}
	return findings
}
