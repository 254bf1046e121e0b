package checks

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// withVariables reports each unexpanded variable once. Where a check has already
// stumbled over the value, that finding keeps its status and gets the true cause.
func withVariables(l agent.Local, findings []finding.Finding) []finding.Finding {
	for _, v := range l.Config.Variables {
		home, hint := agent.CheckConfig, "Consul expands no variables in its config. Write the value, or fill the file in before the start."
		if v.IsFlag {
			home = checkArguments
		}
		if v.IsFlag || v.Source == "-hcl" {
			hint = "Kubernetes expands $(NAME) only if the container's env defines NAME. ${NAME}, $NAME and $(command) need a shell, and no single quotes."
		}
		cause := finding.Warn(finding.UnexpandedVariable, hint, "%s holds %s, a variable that was not expanded", v.Setting, v.Name).From(v.Source)
		switch i := slices.IndexFunc(findings, func(f finding.Finding) bool { return isSymptom(f, v) }); {
		case i >= 0 && findings[i].Code == finding.KeyInvalid:
			findings[i].Code = finding.UnexpandedVariable // it has said so already
		case i >= 0:
			findings[i] = finding.Of(findings[i].Check, cause.FatalIf(findings[i].Status == finding.StatusFail))[0]
		case !l.Skips(home):
			findings = addTo(findings, finding.Of(home, cause.FatalIf(v.Fatal))[0])
		}
	}
	return findings
}

func isSymptom(f finding.Finding, v agentconfig.Variable) bool {
	switch {
	case f.Code == "" || f.Code == finding.UnexpandedVariable || f.Source != finding.Printable(v.Source):
		return false
	case v.Key == "encrypt":
		return f.Code == finding.KeyInvalid
	case v.Key == "node_id":
		return f.Code == finding.IDInvalid
	}
	// The datacenter is quoted in lower case, and a long variable only by its start.
	quoted, _, _ := strings.Cut(strings.ToLower(v.Name), "…")
	return strings.Contains(strings.ToLower(f.Message), quoted) || strings.HasSuffix(f.Message, v.Key+" has the wrong type")
}

// addTo puts f after the findings of its check, in place of an "all is well".
func addTo(findings []finding.Finding, f finding.Finding) []finding.Finding {
	after := 0
	for i, other := range findings {
		if other.Check == f.Check {
			after = i + 1
		}
	}
	return slices.DeleteFunc(slices.Insert(findings, after, f), func(other finding.Finding) bool {
		return other.Check == f.Check && other.Status == finding.StatusOK
	})
}
