package lint

import (
	"fmt"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// settingsOfItsVersion finds a flag or key that the agent's release does not take.
func settingsOfItsVersion(m *member) (findings []finding.Finding) {
	version := m.Consul.Version
	// Other images may hold any release, and many are very old.
	isRecent := m.launch.Released || m.workload.Network.Attachment == workload.OwnHost
	for _, d := range m.Config.Dated {
		var when string
		switch {
		case d.Removed >= 0 && !version.Before(1, d.Removed) && (version.Known() || isRecent):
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
		findings = append(findings, m.at(m.placeOf(d.Source, d.Name[strings.LastIndexByte(d.Name, '.')+1:]),
			finding.Warn(finding.UnknownSetting, fix, "%s %s, so the agent does not start", d.Name, when).From(d.Source).FatalIf(version.Known())))
	}
	return findings
}
