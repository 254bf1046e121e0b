package checks

import (
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// arguments judges Consul's flags, and the names of consul-init's own environment variables.
func arguments(l agent.Local) []finding.Finding {
	findings := failures(finding.BadArgument, l.Config.ArgumentProblems)
	for _, word := range l.Config.Misspelt {
		if word.IsFlag {
			findings = append(findings, misspeltSetting(word))
		}
	}
	for _, variable := range l.Misspelt {
		findings = append(findings, finding.Warn(finding.UnknownSetting,
			"Correct or unset it: it has no effect.",
			"%s is no variable of consul-init; did you mean %s?", variable.Given, variable.Likely).From(variable.Source))
	}
	return finding.OrElse(findings, finding.OK("every flag has its value"))
}

// misspeltSetting only warns, since a newer Consul may know the flag or key.
func misspeltSetting(word agentconfig.Misspelling) finding.Finding {
	return finding.Warn(finding.UnknownSetting,
		"Correct it: Consul refuses to start with a flag or key that it does not know.",
		"%s is no known setting; did you mean %s?", word.Given, word.Likely).From(word.Source)
}
