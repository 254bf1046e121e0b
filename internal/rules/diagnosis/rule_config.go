package diagnosis

import "github.com/consul-init/consul-init/internal/rules/finding"

// brokenConfig is for a file that was saved after the agent started.
func brokenConfig(v view) (conclusions []Conclusion) {
	for _, p := range v.config.FileProblems {
		f := finding.Warn(finding.ConfigInvalid, p.Fix+" Until then the agent would not start again, and doctor lacks the settings in that file.", "%s", p.Cause)
		conclusions = append(conclusions, conclude(finding.Of("config", f.From(p.Source))[0])...)
	}
	return conclusions
}
