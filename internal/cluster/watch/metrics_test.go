package watch

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

func TestMetrics(t *testing.T) {
	slow := finding.Warn("slow", "", "it is slow")
	report := reportOf(finding.OK("fine"), slow.About("a"), slow.About("b"), finding.Fail("down", "", "it is down"))
	report.At = time.Unix(1000, 0)
	report.Tolerance = new(0)
	report.Expiries = map[string]time.Time{`a\"b".pem`: time.Unix(2000, 0)}
	report.AutoExpiry = time.Unix(3000, 0)
	report.Outcomes = []outcome.Result{
		{Name: outcome.Member, State: outcome.Works},
		{Name: outcome.Leader, State: outcome.Fails},
		{Name: outcome.FaultTolerance, State: outcome.NotTried},
	}

	const want = `# HELP consul_init_has_leader Whether one leader serves a consistent read through the agent.
# TYPE consul_init_has_leader gauge
consul_init_has_leader 0
# HELP consul_init_outcome Whether an outcome that was tried works.
# TYPE consul_init_outcome gauge
consul_init_outcome{outcome="leader"} 0
consul_init_outcome{outcome="member"} 1
# HELP consul_init_finding Warnings and failures at the last look.
# TYPE consul_init_finding gauge
consul_init_finding{code="down",status="fail"} 1
consul_init_finding{code="slow",status="warn"} 2
# HELP consul_init_fault_tolerance How many more servers may fail.
# TYPE consul_init_fault_tolerance gauge
consul_init_fault_tolerance 0
# HELP consul_init_certificate_expiry_timestamp_seconds When a certificate expires.
# TYPE consul_init_certificate_expiry_timestamp_seconds gauge
consul_init_certificate_expiry_timestamp_seconds{certificate="a\\\"b\".pem"} 2000
# HELP consul_init_auto_encrypt_expiry_timestamp_seconds When the certificate expires that the servers gave this client.
# TYPE consul_init_auto_encrypt_expiry_timestamp_seconds gauge
consul_init_auto_encrypt_expiry_timestamp_seconds 3000
# HELP consul_init_last_look_timestamp_seconds When the cluster was last looked at.
# TYPE consul_init_last_look_timestamp_seconds gauge
consul_init_last_look_timestamp_seconds 1000
# HELP consul_init_rejoins_total Joins that watch has made for its agent.
# TYPE consul_init_rejoins_total counter
consul_init_rejoins_total 3
`
	if got := string(Metrics(report, new(3))); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestWhatIsNotKnownHasNoMetric(t *testing.T) {
	report := reportOf()
	report.Outcomes = []outcome.Result{{Name: outcome.Leader, State: outcome.NotTried}}
	for line := range strings.Lines(string(Metrics(report, nil))) {
		if !strings.Contains(line, "consul_init_last_look_timestamp_seconds") {
			t.Errorf("got %q", line)
		}
	}
}

func TestAScrapeGetsTheLastLook(t *testing.T) {
	listener, err := listen("127.0.0.1:0")
	must(t, err)
	w := newWatcher(Options{}, hclog.NewNullLogger())
	defer w.serveMetrics(listener).Close()
	get := func(path string) (int, string) {
		reply, err := http.Get("http://" + listener.Addr().String() + path)
		must(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		must(t, err)
		return reply.StatusCode, string(body)
	}

	if status, body := get("/metrics"); status != http.StatusOK || body != "" {
		t.Errorf("before the first look: %d %q", status, body)
	}
	w.metrics.Store(new([]byte("up 1\n")))
	if _, body := get("/metrics"); body != "up 1\n" {
		t.Errorf("after a look: %q", body)
	}
	if status, _ := get("/"); status != http.StatusNotFound {
		t.Errorf("another path: %d", status)
	}
}

func TestAListenAddressThatCannotBeUsed(t *testing.T) {
	taken, err := listen("127.0.0.1:0")
	must(t, err)
	defer taken.Close()

	for address, want := range map[string]string{
		taken.Addr().String(): "address already in use",
		"9501":                "it is no address and port",
	} {
		if _, err := listen(address); !isUsage(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", address, err, want)
		}
	}
}
