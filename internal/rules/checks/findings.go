package checks

import (
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func one(f finding.Finding) []finding.Finding { return []finding.Finding{f} }

func failures(code finding.Code, problems []agentconfig.Problem) (findings []finding.Finding) {
	for _, p := range problems {
		findings = append(findings, finding.Fail(code, p.Fix, "%s", p.Cause).From(p.Source))
	}
	return findings
}

func configUnread() finding.Finding {
	return finding.Skip("could not check: the config could not be read")
}

func onlyItsHostKnows(setting, source string) finding.Finding {
	return finding.Skip("could not check: %s is known only where the agent runs", setting).From(source)
}

func notLookedAt(what string, why *machine.Unknown) finding.Finding {
	return finding.Skip("%s %s", secret.ShowPath(what), why.Why).From(why.Source)
}
