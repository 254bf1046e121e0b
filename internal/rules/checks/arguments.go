package checks

import (
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func arguments(l agent.Local) []finding.Finding {
	findings := append(failures(finding.BadArgument, l.Config.ArgumentProblems), misspelt(l, true)...)
	for _, v := range l.Misspelt {
		findings = append(findings, finding.Warn(finding.UnknownSetting, "Correct or unset it: it has no effect.",
			"%s is no variable of consul-init; did you mean %s?", v.Given, v.Likely).From(v.Source))
	}
	return finding.OrElse(findings, finding.OK("every flag has its value"))
}

// misspelt only warns: a newer Consul may know the word.
func misspelt(l agent.Local, flags bool) (findings []finding.Finding) {
	for _, word := range l.Config.Misspelt {
		if word.IsFlag == flags {
			findings = append(findings, finding.Warn(finding.UnknownSetting, "Correct it: Consul refuses to start with a flag or key that it does not know.",
				"%s is no known setting; did you mean %s?", word.Given, word.Likely).From(word.Source))
		}
	}
	return findings
}
