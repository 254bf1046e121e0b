//go:build linux && monitoring

package watch

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/pki"
)

func TestPrometheusAlertRules(t *testing.T) {
	out, err := exec.Command("promtool", "test", "rules", "../../testdata/alerts_test.yaml").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestPrometheusScrapesWatch(t *testing.T) {
	w := e2e.NewWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	server := w.Node("server-0", "-server", "-bootstrap", e2e.OwnTLSFiles, e2e.MutualTLS).WithFiles(ca.Issue(pki.Spec{
		Name:  e2e.ServersName,
		Until: pki.Day,
	}).Files(ca)).Plain()
	server.Tool(nil, "watch", "--interval=500ms", "--listen=:9501")
	const warning = `consul_init_finding{code="tls-expiry",status="warn"} 1`
	scraped := metricsSay(server, warning, "consul_init_fault_tolerance 0", `certificate="server server-0"`,
		server.Path("ca.pem"), "consul_init_rejoins_total 0")
	printed := server.Tool(nil, "doctor", "--format=prometheus").Exits(0).Output()
	for _, text := range []string{scraped, printed} {
		lint := exec.Command("promtool", "check", "metrics")
		lint.Stdin = strings.NewReader(text)
		if out, err := lint.CombinedOutput(); err != nil || !strings.Contains(text, warning) {
			t.Errorf("%v: %s\n%s", err, out, text)
		}
	}

	monitor := w.Bare("monitor")
	monitor.WriteFile("prometheus.yml",
		fmt.Sprintf(`scrape_configs: [
  {job_name: consul-init, scrape_interval: 1s, static_configs: [{targets: ["%v:9501"]}]}]`, server.Addr))
	monitor.Launch("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb")
	w.UntilSlowly("Prometheus has the finding", func() error {
		reply, err := httpGet(monitor, 9090, "/api/v1/query?query=consul_init_finding")
		if !strings.Contains(reply, `"code":"tls-expiry"`) {
			return errors.Join(errors.New(reply), err)
		}
		return nil
	})
}
