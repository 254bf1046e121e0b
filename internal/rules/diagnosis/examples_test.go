package diagnosis

import (
	"slices"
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
	// steps, if set, is the outline of the fix.
	steps string
	says  []string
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
			if test.steps != "" && outline(r) != test.steps {
				t.Errorf("the steps are %q, want %q", outline(r), test.steps)
			}
			isRecovery := test.code == finding.RaftStalePeers && !slices.Contains(kindsOf(r), Choose)
			if test.code != finding.ServerWaits && (r.Recovery != nil) != isRecovery {
				t.Errorf("the recovery file is %v", r.Recovery)
			}
			eachStepKnowsOnlyItsAgent(t, test.cluster, r)
			followsTheRulesOfAdvice(t, test.cluster, r)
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
		commands := strings.Join(step.Commands, "\n")
		hasLocalFacts := strings.Contains(commands, c.Local.DataDir) || strings.Contains(commands, c.Local.ClientEnv[0])
		if hasLocalFacts && !slices.Equal(step.On, []string{c.Agents[0].label()}) {
			t.Errorf("%+v has the facts of another agent", step)
		}

		hasBlanks := strings.Contains(commands, "${")
		if hasBlanks != (len(step.Blanks) > 0) {
			t.Errorf("%+v does not list its blanks", step)
		}
	}
}

func kindsOf(r Report) []Kind { return each(r.Fix, func(s Step) Kind { return s.Kind }) }

// outline gives each step's kind and the names of its agents, as in "copy s0 s1; ask".
func outline(r Report) string {
	return strings.Join(each(r.Fix, func(s Step) string {
		names := each(s.On, func(label string) string { return strings.Fields(label)[0] })
		return strings.Join(append([]string{string(s.Kind)}, names...), " ")
	}), "; ")
}

// followsTheRulesOfAdvice checks what holds for every fix.
func followsTheRulesOfAdvice(t *testing.T, c *Cluster, r Report) {
	t.Helper()
	kinds := kindsOf(r)
	if len(kinds) == 0 {
		return
	}
	fail := func(why string) { t.Fatalf("%s:\n%s", why, text(t, r, false)) }

	if last := kinds[len(kinds)-1]; last != Ask && last != Choose {
		fail("it does not end with another run of doctor")
	}
	if slices.Contains(kinds, Recover) != (r.Recovery != nil) {
		fail("the steps and the recovery file disagree")
	}
	if strings.Contains(text(t, r, false), "newest") {
		fail("a log is called the newest, though one that is away may be newer")
	}

	for i, step := range r.Fix {
		before := kinds[:i]
		switch step.Kind {
		case Copy, Snapshot:
			if slices.ContainsFunc(before, Kind.canCostALog) {
				fail("data is saved too late")
			}
		case Empty, Restore, Recover:
			isSaved := slices.Contains(before, Copy) || slices.Contains(before, Snapshot)
			if !isSaved || !slices.ContainsFunc(r.Fix[:i], func(s Step) bool { return s.LosesData }) {
				fail("data is dropped with no copy, or no warning")
			}
			if step.Kind != Recover && c.Keep == "" {
				fail("doctor has chosen")
			}
		}

		stopsIt := func(s Step) bool { return s.Kind.stopsAnAgent() && slices.Contains(s.On, step.On[0]) }
		if step.Kind == Empty && !slices.ContainsFunc(r.Fix[:i], stopsIt) {
			fail("raft/ is moved while the agent runs")
		}
	}
}
