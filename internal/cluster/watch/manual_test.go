package watch

import (
	"os"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

func TestTheMetricsInTheManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/watch.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Metrics\n")
	_, example, _ := strings.Cut(section, "```text\n")
	example, _, _ = strings.Cut(example, "```")
	if example == "" {
		t.Fatal("the page has no example under Metrics")
	}

	healthy := diagnosis.Report{Tolerance: new(1)}
	anyAgent := agent.Local{Facts: agent.Facts{Config: new(agentconfig.Config)}}
	for _, result := range outcome.Judge(outcome.Facts{Agent: anyAgent}) {
		result.State = outcome.Works
		healthy.Outcomes = append(healthy.Outcomes, result)
	}

	served := string(Metrics(healthy, new(0)))
	for line := range strings.Lines(example) {
		if !strings.Contains(served, "\n"+line) {
			t.Errorf("the page shows %q, which is not among:\n%s", line, served)
		}
	}
}
