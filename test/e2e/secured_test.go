//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
)

const managementToken = "0b5c8f52-7d14-4c39-8e6a-91f2a3b4c5d6"

// secured is a CA and a certificate, for agents with ACLs on and only HTTPS.
type secured struct {
	w             *world
	ca, cert, key string
}

func (w *world) secured() secured {
	w.t.Helper()
	n := w.bare("ca")
	n.start(tools.Consul, "tls", "ca", "create").exits(0)
	n.start(tools.Consul, "tls", "cert", "create", "-server").exits(0)
	return secured{w, n.path("consul-agent-ca.pem"), n.path("dc1-server-consul-0.pem"), n.path("dc1-server-consul-0-key.pem")}
}

func (s secured) args(agentToken string) []string {
	type block = map[string]any
	config, err := json.Marshal(block{
		"ca_file": s.ca, "cert_file": s.cert, "key_file": s.key,
		"verify_incoming": true, "verify_outgoing": true, "verify_server_hostname": true,
		"ports":              block{"http": -1, "https": 8501},
		"primary_datacenter": "dc1",
		"acl":                block{"enabled": true, "default_policy": "deny", "tokens": block{"master": managementToken, "agent": agentToken}},
	})
	must(s.w.t, err)
	return []string{"-config-file=" + s.w.bare("config").write("secured.json", string(config))}
}

// env is what Consul's own command line would need for the local agent.
func (s secured) env(token string) []string {
	return []string{
		"CONSUL_HTTP_ADDR=https://127.0.0.1:8501", "CONSUL_HTTP_TOKEN=" + token,
		"CONSUL_CACERT=" + s.ca, "CONSUL_CLIENT_CERT=" + s.cert, "CONSUL_CLIENT_KEY=" + s.key,
	}
}

func (s secured) server() *node {
	s.w.t.Helper()
	n := s.w.node("server-0", append(s.args(managementToken), "-server", "-bootstrap")...).plain()
	s.w.publish(n)
	s.ready(n)
	return n
}

// ready waits until the agent has joined and takes the management token.
func (s secured) ready(n *node) {
	s.w.t.Helper()
	s.w.until(n.Name+" is in the catalog", func() error {
		cli := n.beside(s.env(managementToken)...).start(tools.Consul, "catalog", "nodes")
		if s.w.exitCode(cli.Process) != 0 || !cli.Logged(n.Name) {
			return fmt.Errorf("not yet: %s", cli.Output())
		}
		return nil
	})
}

// beside is the same host, for a second process.
func (n *node) beside(env ...string) *node {
	other := *n
	other.env = env
	return &other
}
