package watch

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metrics"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// series are the values of one metric, by their labels in Prometheus's syntax.
type series map[string]float64

func unlabelled(value float64) series { return series{"": value} }

// Metrics returns a report in Prometheus's text format. rejoins is nil for doctor, which makes none.
func Metrics(report diagnosis.Report, rejoins *int) []byte {
	var hasLeader series
	outcomes := series{}
	for _, result := range report.Outcomes {
		if result.State == outcome.NotTried {
			continue
		}
		works := 0.0
		if result.State == outcome.Works {
			works = 1
		}
		outcomes["{outcome="+quoteLabel(string(result.Name))+"}"] = works
		if result.Name == outcome.Leader {
			hasLeader = unlabelled(works)
		}
	}

	findings := series{}
	for _, f := range report.Findings {
		if f.Code != "" {
			labels := "{code=" + quoteLabel(string(f.Code)) + ",status=" + quoteLabel(string(f.Status)) + "}"
			findings[labels]++
		}
	}
	expiries := series{}
	for name, end := range report.Expiries {
		expiries["{certificate="+quoteLabel(name)+"}"] = float64(end.Unix())
	}
	lastLook := unlabelled(float64(report.At.Unix()))

	out := new(bytes.Buffer)
	writeMetric(out, "has_leader", "gauge", "Whether one leader serves a consistent read through the agent.", hasLeader)
	writeMetric(out, "outcome", "gauge", "Whether an outcome that was tried works.", outcomes)
	writeMetric(out, "finding", "gauge", "Warnings and failures at the last look.", findings)
	if report.Tolerance != nil {
		writeMetric(out, "fault_tolerance", "gauge", "How many more servers may fail.", unlabelled(float64(*report.Tolerance)))
	}
	writeMetric(out, "certificate_expiry_timestamp_seconds", "gauge", "When a certificate expires.", expiries)
	if !report.AutoExpiry.IsZero() {
		writeMetric(out, "auto_encrypt_expiry_timestamp_seconds", "gauge",
			"When the certificate expires that the servers gave this client.", unlabelled(float64(report.AutoExpiry.Unix())))
	}
	writeMetric(out, "last_look_timestamp_seconds", "gauge", "When the cluster was last looked at.", lastLook)
	if rejoins != nil {
		writeMetric(out, "rejoins_total", "counter", "Joins that watch has made for its agent.", unlabelled(float64(*rejoins)))
	}
	return out.Bytes()
}

func writeMetric(out *bytes.Buffer, name, kind, help string, values series) {
	if len(values) == 0 {
		return
	}
	name = "consul_init_" + name
	fmt.Fprintf(out, "# HELP %s %s\n", name, help)
	fmt.Fprintf(out, "# TYPE %s %s\n", name, kind)
	for _, labels := range slices.Sorted(maps.Keys(values)) {
		metrics.WriteGaugeFloat64(out, name+labels, values[labels])
	}
}

func quoteLabel(value string) string {
	escaper := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	return `"` + escaper.Replace(finding.Printable(value)) + `"`
}
