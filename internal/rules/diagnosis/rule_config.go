package diagnosis

import "github.com/consul-init/consul-init/internal/rules/finding"

// brokenConfig finds config files that were broken after the agent had started.
func brokenConfig(v view) []Conclusion {
	const consequence = " Until then the agent would not start again, and doctor lacks the settings in that file."

	var conclusions []Conclusion
	for _, problem := range v.config.FileProblems {
		f := finding.Warn(finding.ConfigInvalid, problem.Fix+consequence, "%s", problem.Cause).From(problem.Source)
		conclusions = append(conclusions, Conclusion{Finding: finding.Of("config", f)[0]})
	}
	return conclusions
}
