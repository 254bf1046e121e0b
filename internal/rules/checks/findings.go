package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// one makes a list of a single finding.
func one(f finding.Finding) []finding.Finding { return []finding.Finding{f} }

// isFault is true of warnings and failures, which alone have a code.
func isFault(f finding.Finding) bool { return f.Code != "" }

func isOK(f finding.Finding) bool { return f.Status == finding.StatusOK }

// appendOverridingOK appends more to findings. A failure in more contradicts each OK in findings, so those are dropped.
func appendOverridingOK(findings, more []finding.Finding) []finding.Finding {
	if finding.FirstFailure(more) != nil {
		findings = slices.DeleteFunc(findings, isOK)
	}
	return append(findings, more...)
}

// failures makes a failure of each problem that came up while the settings were read.
func failures(code finding.Code, problems []agentconfig.Problem) []finding.Finding {
	var findings []finding.Finding
	for _, p := range problems {
		findings = append(findings, finding.Fail(code, p.Fix, "%s", p.Cause).From(p.Source))
	}
	return findings
}

func configUnread() finding.Finding {
	return finding.Skip("could not check: the config could not be read").AsUnchecked()
}

func onlyItsHostKnows(setting, source string) finding.Finding {
	return finding.Skip("could not check: %s is known only where the agent runs", setting).AsUnchecked().From(source)
}

// hostNotSeen is for what only the agent's host or network could show. A dry run could not check it.
// To lint it does not apply, since no file could show it.
func hostNotSeen(l agent.Local, format string, args ...any) finding.Finding {
	f := finding.Skip(format, args...)
	if l.Request.DryRun {
		return f.AsUnchecked()
	}
	return f
}
