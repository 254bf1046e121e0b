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
)

// series are the values of one metric, by their labels in Prometheus's syntax.
type series map[string]float64

func unlabelled(value float64) series { return series{"": value} }

// Metrics returns a report in Prometheus's text format. rejoins is nil for doctor, which makes none.
func Metrics(report diagnosis.Report, rejoins *int) []byte {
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
	writeMetric(out, "finding", "gauge", "Warnings and failures at the last look.", findings)
	if report.Tolerance != nil {
		writeMetric(out, "fault_tolerance", "gauge", "How many more servers may fail.", unlabelled(float64(*report.Tolerance)))
	}
	writeMetric(out, "certificate_expiry_timestamp_seconds", "gauge", "When a certificate expires.", expiries)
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
