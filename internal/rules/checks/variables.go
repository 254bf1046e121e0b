package checks

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// withUnexpandedVariables reports each unexpanded variable once. If a check has already
// refused the value, that finding keeps its place and status, and gets the true cause.
func withUnexpandedVariables(l agent.Local, findings []finding.Finding) []finding.Finding {
	for _, v := range l.Config.Variables {
		i := slices.IndexFunc(findings, func(f finding.Finding) bool { return isCausedBy(f, v) })
		if i >= 0 {
			findings[i] = blameVariable(findings[i], v)
			continue
		}

		checkName := agent.CheckConfig
		if v.IsFlag {
			checkName = checkArguments
		}
		if !l.Skips(checkName) {
			findings = insertInCheck(findings, unexpandedVariable(checkName, v).FatalIf(v.Fatal))
		}
	}
	return findings
}

func unexpandedVariable(checkName string, v agentconfig.Variable) finding.Finding {
	hint := "Consul expands no variables in its config. Write the value, or fill the file in before the start."
	if v.IsFlag || v.Source == "-hcl" {
		hint = "${NAME}, $NAME and $(command) need a shell, and no single quotes. " +
			"In Kubernetes, $(NAME) is expanded only if the container's env defines NAME."
	}
	f := finding.Warn(finding.UnexpandedVariable, hint, "%s holds %s, a variable that was not expanded", v.Setting, v.Name)
	return finding.Of(checkName, f.From(v.Source))[0]
}

// blameVariable returns the finding that takes the place of a fault that v has caused.
func blameVariable(fault finding.Finding, v agentconfig.Variable) finding.Finding {
	if fault.Code == finding.KeyInvalid {
		// The message about a key already says that it was not expanded.
		fault.Code = finding.UnexpandedVariable
		return fault
	}
	return unexpandedVariable(fault.Check, v).FatalIf(fault.Status == finding.StatusFail)
}

// isCausedBy reports whether f is a fault about the value that holds v.
func isCausedBy(f finding.Finding, v agentconfig.Variable) bool {
	switch {
	case !isFault(f) || f.Code == finding.UnexpandedVariable || f.Source != finding.Printable(v.Source):
		return false
	case v.Key == "encrypt":
		return f.Code == finding.KeyInvalid
	case v.Key == "node_id":
		return f.Code == finding.IDInvalid
	}

	// Case is ignored, since a message quotes the datacenter in lower case.
	// A name that was cut short with "…" is matched by its start.
	name, _, _ := strings.Cut(strings.ToLower(v.Name), "…")
	quotesName := strings.Contains(strings.ToLower(f.Message), name)
	return quotesName || strings.HasSuffix(f.Message, v.Key+" has the wrong type")
}

// insertInCheck puts a fault after the other findings of its check, and drops that check's OK.
func insertInCheck(findings []finding.Finding, fault finding.Finding) []finding.Finding {
	end := 0
	for i, f := range findings {
		if f.Check == fault.Check {
			end = i + 1
		}
	}
	findings = slices.Insert(findings, end, fault)
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Check == fault.Check && isOK(f) })
}
