package diagnosis

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Conclusion is a finding, the agents at fault, and the steps that fix it.
type Conclusion struct {
	finding.Finding
	// If the finding is about a setting, Wrong are the agents that have it wrong,
	// and Others are the agents that they were compared with.
	Wrong, Others []ObservedAgent
	Setting       string

	fix      []action
	recovery *Recovery
	// keepErr says why the value of --keep names none of the sides.
	keepErr error
}

func (c Conclusion) isFailure() bool { return c.Status == finding.StatusFail }

// conclude returns what a rule with one finding returns. The steps of the fix are joined in order.
func conclude(f finding.Finding, fix ...[]action) []Conclusion {
	return []Conclusion{{Finding: f, fix: slices.Concat(fix...)}}
}

// blame is conclude for a setting that some agents have wrong.
func (v view) blame(key string, wrong, others []ObservedAgent, f finding.Finding, fix ...[]action) []Conclusion {
	if v.isBeforeStart() {
		f.Source = cmp.Or(f.Source, v.self.Source(key))
	}
	return []Conclusion{{
		Finding: f.About(subject(wrong)),
		Wrong:   wrong,
		Others:  others,
		Setting: key,
		fix:     slices.Concat(fix...),
	}}
}
