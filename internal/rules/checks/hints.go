package checks

import (
	"strings"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// forKubernetes starts the last part of a hint, which only Kubernetes' users need.
const forKubernetes = " In Kubernetes"

// withHintsForHost drops that part for an agent that systemd starts.
func withHintsForHost(l agent.Local, findings []finding.Finding) []finding.Finding {
	if !l.UnderSystemd {
		return findings
	}
	for i, f := range findings {
		findings[i].Hint, _, _ = strings.Cut(f.Hint, forKubernetes)
	}
	return findings
}
