//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// AnyAlert matches the name of every alert.
const AnyAlert = ".+"

// lastingMinutes is longer than any alert waits.
const lastingMinutes = 15

// History has what Prometheus scrapes from each instance: one text for each minute.
type History map[string][]string

// Lasting is the history of one instance whose metrics stay as they are.
func Lasting(metrics string) History {
	return History{"agent": slices.Repeat([]string{metrics}, lastingMinutes)}
}

// Fires is nil if, for every instance, promtool finds that a shipped alert fires whose name matches pattern.
func (h History) Fires(t *testing.T, pattern string) error {
	t.Helper()
	var want []promSample
	for instance := range h {
		want = append(want, promSample{Labels: fmt.Sprintf("{instance=%q}", instance), Value: 1})
	}
	return h.expect(t, fmt.Sprintf(`group by (instance) (max_over_time(ALERTS{alertstate="firing", alertname=~%q}[1d]))`, pattern), want)
}

// FiresNone is nil if no alert fires at any time.
func (h History) FiresNone(t *testing.T) error {
	t.Helper()
	return h.expect(t, `sum by (instance, alertname) (count_over_time(ALERTS{alertstate="firing"}[1d]))`, nil)
}

// These are the parts of a file for `promtool test rules`.
type (
	promFile struct {
		RuleFiles []string `yaml:"rule_files"`
		Tests     []promTest
	}
	promTest struct {
		Interval string
		Input    []promSeries `yaml:"input_series"`
		Queries  []promQuery  `yaml:"promql_expr_test"`
	}
	promSeries struct{ Series, Values string }
	promQuery  struct {
		Expr string
		At   string       `yaml:"eval_time"`
		Want []promSample `yaml:"exp_samples"`
	}
	promSample struct {
		Labels string
		Value  float64
	}
)

func (h History) expect(t *testing.T, query string, want []promSample) error {
	t.Helper()
	test := promTest{Interval: "1m"}
	minutes := 0
	for instance, scrapes := range h {
		test.Input = append(test.Input, seriesOf(t, instance, scrapes)...)
		minutes = max(minutes, len(scrapes))
	}
	test.Queries = []promQuery{{Expr: query, At: fmt.Sprint(minutes-1, "m"), Want: want}}

	// Each package of tests is one directory below this one.
	rules, err := filepath.Abs("../../../deploy/prometheus/alerts.yaml")
	Must(t, err)
	text, err := yaml.Marshal(promFile{RuleFiles: []string{rules}, Tests: []promTest{test}})
	Must(t, err)
	path := filepath.Join(t.TempDir(), "test.yaml")
	Must(t, os.WriteFile(path, text, 0o600))

	promtool, err := exec.LookPath("promtool")
	Must(t, err)
	if out, err := exec.Command(promtool, "test", "rules", path).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// seriesOf marks a series as stale in each minute whose scrape lacks it, as Prometheus does.
func seriesOf(t *testing.T, instance string, scrapes []string) []promSeries {
	t.Helper()
	values := map[string][]string{}
	for minute, scrape := range scrapes {
		samples := parseMetrics(t, scrape)
		lookedAt := samples["consul_init_last_look_timestamp_seconds"]
		for series, value := range samples {
			// promtool's clock starts at zero.
			if strings.Contains(series, "_timestamp_seconds") {
				value += float64(60*minute) - lookedAt
			}
			if values[series] == nil {
				values[series] = slices.Repeat([]string{"stale"}, len(scrapes))
			}
			values[series][minute] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}

	var all []promSeries
	for series, inMinutes := range values {
		name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
		all = append(all, promSeries{
			Series: fmt.Sprintf("%s{instance=%q,%s}", name, instance, labels),
			Values: strings.Join(inMinutes, " "),
		})
	}
	return all
}

func parseMetrics(t *testing.T, text string) map[string]float64 {
	t.Helper()
	samples := map[string]float64{}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		space := strings.LastIndex(line, " ")
		value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
		Must(t, err)
		samples[line[:space]] = value
	}
	return samples
}
