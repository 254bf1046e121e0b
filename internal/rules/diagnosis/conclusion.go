package diagnosis

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Conclusion is a finding, whose fault it is, and its cure.
type Conclusion struct {
	finding.Finding
	// Odd are the agents whose Setting is wrong, if the finding is about one, and Usual those that differ from them.
	Odd, Usual []ObservedAgent
	Setting    string

	fix      []Step
	recovery *Recovery
}

func conclude(f finding.Finding, fix ...[]Step) []Conclusion {
	return []Conclusion{{Finding: f, fix: slices.Concat(fix...)}}
}

// blame is found for a wrong setting.
func (v view) blame(key string, differing, others []ObservedAgent, f finding.Finding, fix ...[]Step) []Conclusion {
	if v.Stage&beforeStart != 0 {
		f.Source = cmp.Or(f.Source, v.self.Source(key))
	}
	return []Conclusion{{Finding: f.About(subject(differing)), Odd: differing, Usual: others, Setting: key, fix: slices.Concat(fix...)}}
}
