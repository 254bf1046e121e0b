package lint

import (
	"fmt"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// unsupportedSettings finds a flag or key that the agent's release does not take.
func unsupportedSettings(m *member) (findings []finding.Finding) {
	version := m.Consul.Version
	// An unknown version is taken to be recent on a host and in a known image. Other images are often very old.
	isRecent := m.launch.Released || m.workload.Network.Attachment == workload.OwnHost
	canJudgeRemovals := version.Known() || isRecent
	for _, d := range m.Config.Versioned {
		var when string
		switch {
		case d.Removed >= 0 && !version.Before(1, d.Removed) && canJudgeRemovals:
			when = fmt.Sprintf("was removed in Consul 1.%d", d.Removed)
		case d.Added >= 0 && version.Before(1, d.Added):
			when = fmt.Sprintf("came with Consul 1.%d", d.Added)
		default:
			continue
		}
		if version.Known() {
			when += fmt.Sprintf(", and this is %d.%d", version.Major, version.Minor)
		}
		fix := "Remove it."
		if d.Instead != "" {
			fix = "Use " + d.Instead + " instead."
		}

		f := finding.Warn(finding.UnknownSetting, fix, "%s %s, so the agent does not start", d.Name, when)
		f = f.From(d.Source).FatalIf(version.Known())
		findings = append(findings, m.at(m.placeOf(d.Source, lastKey(d.Name)), f))
	}
	return findings
}
