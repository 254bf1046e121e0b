//go:build linux && monitoring

package outcomes

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/cluster/watch"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
	"github.com/consul-init/consul-init/test/e2e"
)

// Each failure is an instance of its own, which must draw an alert by itself.
func TestEveryFailureHasAnAlert(t *testing.T) {
	t.Parallel()
	history := e2e.History{}
	add := func(name string, report diagnosis.Report) {
		report.At = time.Now()
		history[name] = e2e.Lasting(string(watch.Metrics(report, nil)))["agent"]
	}

	// A test of the package finding keeps this page's list of codes whole.
	page, err := os.ReadFile("../../../docs/checks.md")
	e2e.Must(t, err)
	_, codes, _ := strings.Cut(string(page), "\n## Codes\n")
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` \\|").FindAllStringSubmatch(codes, -1) {
		failure := finding.Fail(finding.Code(row[1]), "", "it fails")
		add(row[1], diagnosis.Report{Report: finding.NewReport([]finding.Finding{failure}, finding.Standard{})})
	}
	if history[string(finding.AgentDown)] == nil {
		t.Fatal("the codes were not found")
	}

	anyAgent := agent.Local{Facts: agent.Facts{Config: new(agentconfig.Config)}}
	for _, result := range outcome.Judge(outcome.Facts{Agent: anyAgent}) {
		result.State = outcome.Fails
		add("outcome "+string(result.Name), diagnosis.Report{Outcomes: []outcome.Result{result}})
	}
	e2e.Must(t, history.Fires(t, e2e.AnyAlert))
}

// The metrics are real. Their times are not, since a test may assert no speed: each
// server is taken to be away for two minutes, and the next to stop a minute after it votes again.
func TestARollingRestartAlertsNobody(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.AsPlainConsul, `-hcl=autopilot { min_quorum = 3, server_stabilization_time = "1s" }`)
	client := w.Client("web").Plain().WaitLog("Synced node info")
	agents := append(slices.Clone(servers), client)
	for _, n := range agents {
		n.Watch()
	}

	history := e2e.History{}
	record := func(minutes int, n *e2e.Node, metrics string) {
		history[n.Name] = append(history[n.Name], slices.Repeat([]string{metrics}, minutes)...)
	}
	recordCalm := func() {
		w.WaitHealthy(agents...)
		for _, server := range servers {
			record(1, server, metricsWithoutFailure(server))
		}
		record(1, client, client.MetricsSay("consul_init_has_leader 1"))
	}

	recordCalm()
	for _, stopped := range servers {
		stopped.Stop()
		for _, n := range agents {
			says := []string{"consul_init_has_leader 1", `consul_init_outcome{outcome="fault-tolerance"} 0`}
			if n == stopped {
				says = []string{"agent-down"}
			}
			record(2, n, n.MetricsSay(says...))
		}
		stopped.Plain()
		recordCalm()
	}
	e2e.Must(t, history.FiresNone(t))
}

func metricsWithoutFailure(n *e2e.Node) (text string) {
	n.T.Helper()
	n.World.Until("watch beside "+n.Name+" reports no failure", func() (err error) {
		text, err = n.Metrics()
		if strings.Contains(text, `status="fail"`) {
			return errors.New(text)
		}
		return err
	})
	return text
}
