package diagnosis

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// example is a cluster, its first finding, and words of the report.
type example struct {
	name    string
	cluster *Cluster
	status  finding.Status
	code    finding.Code
	says    []string
}

func judgeClusters(t *testing.T, examples []example) {
	for _, test := range examples {
		t.Run(test.name, func(t *testing.T) {
			r := Diagnose(*test.cluster, lenient)
			out := text(t, r, false)
			first := r.Findings[0]
			wantOK := test.status != finding.StatusFail
			if first.Status != test.status || first.Code != test.code || r.OK != wantOK {
				t.Errorf("want %s %s first, got %s:\n%s", test.status, test.code, first.Code, out)
			}
			for _, words := range test.says {
				if !strings.Contains(out, words) {
					t.Errorf("%q is not in:\n%s", words, out)
				}
			}
			if (r.Recovery != nil) != (test.code == finding.RaftStalePeers) {
				t.Errorf("the recovery file is %v", r.Recovery)
			}
			eachStepKnowsOnlyItsAgent(t, test.cluster, r)
			strict := Diagnose(*test.cluster, finding.Standard{Strict: true})
			if strict.OK != (test.status == finding.StatusOK) {
				t.Errorf("with strict, ok is %v", strict.OK)
			}
		})
	}
}

func eachStepKnowsOnlyItsAgent(t *testing.T, c *Cluster, r Report) {
	t.Helper()
	for _, step := range r.Fix {
		if len(step.On) > 1 {
			t.Errorf("%+v is for several agents", step)
		}

		commands := strings.Join(step.Commands, "\n")
		hasLocalFacts := strings.Contains(commands, c.Local.DataDir) || strings.Contains(commands, c.Local.ClientEnv[0])
		if hasLocalFacts && step.On[0] != c.Agents[0].label() {
			t.Errorf("%+v has the facts of another agent", step)
		}

		hasBlanks := strings.Contains(commands, "${")
		if hasBlanks != (len(step.Blanks) > 0) {
			t.Errorf("%+v does not list its blanks", step)
		}
	}
}
