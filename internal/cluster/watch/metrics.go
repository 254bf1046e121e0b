package watch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Metrics returns a report in Prometheus's text format. rejoins is nil for doctor, which makes none.
func Metrics(report diagnosis.Report, rejoins *int) []byte {
	var out bytes.Buffer
	family := func(name, kind, help string, series map[string]float64) {
		if len(series) > 0 {
			fmt.Fprintf(&out, "# HELP consul_init_%s %s\n# TYPE consul_init_%[1]s %[3]s\n", name, help, kind)
		}
		for _, labels := range slices.Sorted(maps.Keys(series)) {
			metrics.WriteGaugeFloat64(&out, "consul_init_"+name+labels, series[labels])
		}
	}
	findings, expiries := map[string]float64{}, map[string]float64{}
	for _, f := range report.Findings {
		if f.Code != "" {
			findings["{code="+label(string(f.Code))+",status="+label(string(f.Status))+"}"]++
		}
	}
	for name, end := range report.Expiries {
		expiries["{certificate="+label(name)+"}"] = float64(end.Unix())
	}
	family("finding", "gauge", "Warnings and failures at the last look.", findings)
	if report.Tolerance != nil {
		family("fault_tolerance", "gauge", "How many more servers may fail.", map[string]float64{"": float64(*report.Tolerance)})
	}
	family("certificate_expiry_timestamp_seconds", "gauge", "When a certificate expires.", expiries)
	family("last_look_timestamp_seconds", "gauge", "When the cluster was last looked at.", map[string]float64{"": float64(report.At.Unix())})
	if rejoins != nil {
		family("rejoins_total", "counter", "Joins that watch has made for its agent.", map[string]float64{"": float64(*rejoins)})
	}
	return out.Bytes()
}

func label(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(finding.Printable(value)) + `"`
}

// serve gives the metrics of the last look, so that a scrape asks no agent.
func (w *watcher) serve() (io.Closer, error) {
	listener, err := net.Listen("tcp", w.Listen)
	if err != nil {
		why := "it is no address and port" // the error's own text repeats the value
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			why = errno.Error()
		}
		return nil, exit.Errorf(exit.Usage, "Give a free address and port, such as 127.0.0.1:9501.", "cannot listen on --listen %q: %s", secret.Show(w.Listen), why)
	}
	server := &http.Server{ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10}
	server.Handler = http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/metrics" {
			http.NotFound(reply, request)
			return
		}
		reply.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = reply.Write(*w.metrics.Load()) // the scraper notices a short reply
	})
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return server, nil
}
