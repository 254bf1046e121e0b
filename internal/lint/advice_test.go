package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/pki"
)

func TestTheLimitForLeavingFitsTheAgentAndItsGrace(t *testing.T) {
	const pod = `apiVersion: v1
kind: Pod
metadata: {name: consul}
spec:
  terminationGracePeriodSeconds: %d
  volumes: [{name: config, configMap: {name: elsewhere}}]
  containers:
    - name: consul
      image: hashicorp/consul:1.14.11
      args: [agent, %s]
      volumeMounts: [{name: config, mountPath: /consul/config}]
      lifecycle: {preStop: {exec: {command: [consul, leave]}}}
`
	for _, c := range []struct {
		grace      int
		flag, want string
	}{
		{grace: 30, flag: "-server", want: "leave --server --timeout=25s"},
		{grace: 10, flag: "-server", want: "leave --server --timeout=8s"},
		{grace: 60, flag: "-bootstrap-expect=3", want: "leave --server --timeout=25s"},
		{grace: 30, flag: "-ui", want: "leave --timeout=10s"},
		{grace: 6, flag: "-ui", want: "leave --timeout=5s"},
	} {
		if text := printed(t, lintText(t, fmt.Sprintf(pod, c.grace, c.flag))); !strings.Contains(text, c.want) {
			t.Errorf("%s with %d s: want %q in:\n%s", c.flag, c.grace, c.want, text)
		}
	}
}

func TestANonBreakingSpaceIsNamed(t *testing.T) {
	const project = `services:
  web: {image: nginx, command: "echo an\u00a0agent"}
  consul:
    image: hashicorp/consul:1.14.11
    command: "%s"
`
	for _, command := range []string{
		"agent\u00a0-server\u00a0-bootstrap",
		"consul\u00a0agent -dev",
		"agent -dev\u00a0-ui",
		"agent -dev \u00a0-ui",
	} {
		var named []int
		for _, f := range lintText(t, fmt.Sprintf(project, command)).Findings {
			if strings.Contains(f.Message, "non-breaking space") {
				named = append(named, f.Line)
			}
		}
		if len(named) != 1 || named[0] != 5 {
			t.Errorf("%q: want it named at line 5, got the lines %v", command, named)
		}
	}
}

func TestCertificatesWithWhichNoClusterFormsFail(t *testing.T) {
	const config = `data_dir = "/data", server = true, bootstrap = true
ca_file = "/etc/consul.d/ca.pem", cert_file = "/etc/consul.d/cert.pem", key_file = "/etc/consul.d/key.pem"
verify_server_hostname = %v
`
	for name, c := range map[string]struct {
		spec           pki.Spec
		verifies, isOK bool
	}{
		"expired":                      {spec: pki.Spec{Until: -pki.Day}, verifies: true},
		"about to expire":              {spec: pki.Spec{Until: pki.Day}, verifies: true, isOK: true},
		"expired, and nobody verifies": {spec: pki.Spec{Until: -pki.Day}, isOK: true},
	} {
		dir := filepath.Join(t.TempDir(), "server-1", "etc", "consul.d")
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		ca := pki.NewCA(pki.Spec{Name: "our CA", Until: c.spec.Until})
		c.spec.Name = "server.dc1.consul"
		files := ca.Issue(c.spec).Files(ca)
		files["consul.hcl"] = fmt.Sprintf(config, c.verifies)
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}

		opts := options()
		opts.ConfigDirs = []string{dir}
		report, err := Lint(t.Context(), opts)
		if err != nil || report.OK != c.isOK || !strings.Contains(fmt.Sprint(faults(report)), "tls-expiry") {
			t.Errorf("%s: got %v (%v)", name, faults(report), err)
		}
	}
}

// The other servers are in the files of other hosts.
func TestPortsThatArePublishedUnderOtherNumbers(t *testing.T) {
	const project = `services:
  consul:
    image: hashicorp/consul:1.14.11
    command: agent -server -bootstrap-expect=3 -advertise=203.0.113.1 -retry-join=203.0.113.2
    ports: ["%[1]d:8300", "%[2]d:8301", "%[2]d:8301/udp"]
`
	for _, c := range []struct {
		rpc, gossip int
		want        string
	}{
		{rpc: 18300, gossip: 18301, want: "its gossip port 8301 is not published there"},
		{rpc: 18300, gossip: 8301, want: "RPC port 8300, which is published there under another number"},
		{rpc: 8300, gossip: 8301},
	} {
		text := printed(t, lintText(t, fmt.Sprintf(project, c.rpc, c.gossip)))
		if strings.Contains(text, "it advertises") != (c.want != "") || !strings.Contains(text, c.want) {
			t.Errorf("%d and %d: want %q in:\n%s", c.rpc, c.gossip, c.want, text)
		}
	}
}
