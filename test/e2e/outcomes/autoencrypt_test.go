//go:build linux

package outcomes

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/pki"
)

func TestAnAutoEncryptClientWithOnlyHTTPS(t *testing.T) {
	w := e2e.NewWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	server := w.Node("server-0", "-server", "-bootstrap", e2e.OwnTLSFiles, e2e.MutualTLS, e2e.ACLWith(e2e.ManagementToken),
		"-hcl=auto_encrypt { allow_tls = true }, connect { enabled = true }")
	w.Publish(server.WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca)).Plain().WaitLog("Synced node info"))
	client := w.Client("web", "-http-port=-1", "-https-port=8501", e2e.ACLWith(e2e.ManagementToken),
		`-hcl=ca_file = "ca.pem", verify_server_hostname = true, auto_encrypt { tls = true }`).WithFiles(ca.Files(ca)).Plain()

	report := reports(client, asManager, 0, "member works", "leader works", "the token was not sent", "CONSUL_CACERT")
	if strings.Contains(report, "CONSUL_HTTP_TOKEN") {
		t.Errorf("doctor asks for a token that is set:\n%s", report)
	}

	// The certificate lasts three days, which must not count as near its end.
	watch := client.Watch()
	client.MetricsSay("consul_init_has_leader 1", "\nconsul_init_auto_encrypt_expiry_timestamp_seconds ")
	watch.Kill()
	client.AlertsNobody()

	// The servers' RPC port wants the certificate that only the client has, so the token is judged without one.
	client.Stop()
	token := tokenFor(server, "web", `node "web" { policy = "write" }`)
	client.Args = append(client.Args, e2e.ACLWith(token))
	reports(client.Plain(), nil, 0, "leader works")
	revoke(server, token)
	reports(client, nil, 78, "registered fails", "fail acl-token-unknown")
}
