//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
)

// Gossip keys of 16 and 32 bytes. The longer holds + and /, so that its URL-safe form differs.
const (
	Key16 = "3Zk9yU0hQm5vR2x8cE1hTw=="
	Key32 = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
)

// ManagementToken may do everything in each cluster that has ACLs.
const ManagementToken = "0b5c8f52-7d14-4c39-8e6a-91f2a3b4c5d6"

const (
	// OwnTLSFiles is the flag for the files that pki.Pair.Files names.
	OwnTLSFiles = `-hcl=ca_file = "ca.pem", cert_file = "cert.pem", key_file = "key.pem"`
	// MutualTLS is the flag that makes an agent verify its peers.
	MutualTLS = `-hcl=verify_incoming = true, verify_server_hostname = true`
	// ServersName must be in the certificate of each server.
	ServersName = "server.dc1.consul"
)

// ACLWith returns the flag for default-deny ACLs, with agentToken as the agent's token.
func ACLWith(agentToken string) string {
	return fmt.Sprintf(`-hcl=primary_datacenter = "dc1"
		acl { enabled = true, default_policy = "deny", enable_token_persistence = true,
			tokens { master = %q, agent = %q } }`, ManagementToken, agentToken)
}

// Secured is a CA and a certificate, for agents with ACLs on and only HTTPS.
type Secured struct {
	w             *World
	CA, Cert, Key string
}

// Secured makes a new CA and a certificate.
func (w *World) Secured() Secured {
	w.T.Helper()
	n := w.Bare("ca")
	n.Launch(Tools.Consul, "tls", "ca", "create").Exits(0)
	n.Launch(Tools.Consul, "tls", "cert", "create", "-server").Exits(0)
	return Secured{
		w, n.Path("consul-agent-ca.pem"), n.Path("dc1-server-consul-0.pem"), n.Path("dc1-server-consul-0-key.pem"),
	}
}

// Args returns the flags of an agent that has the certificate and agentToken.
func (s Secured) Args(agentToken string) []string {
	type block = map[string]any
	config, err := json.Marshal(block{
		"ca_file": s.CA, "cert_file": s.Cert, "key_file": s.Key,
		"verify_incoming": true, "verify_outgoing": true, "verify_server_hostname": true,
		"ports":              block{"http": -1, "https": 8501},
		"primary_datacenter": "dc1",
		"acl": block{
			"enabled":        true,
			"default_policy": "deny",
			"tokens":         block{"master": ManagementToken, "agent": agentToken},
		},
	})
	Must(s.w.T, err)
	return []string{"-config-file=" + s.w.Bare("config").WriteFile("secured.json", string(config))}
}

// Env is what Consul's own command line would need for the local agent.
func (s Secured) Env(token string) []string {
	return []string{
		"CONSUL_HTTP_ADDR=https://127.0.0.1:8501", "CONSUL_HTTP_TOKEN=" + token,
		"CONSUL_CACERT=" + s.CA, "CONSUL_CLIENT_CERT=" + s.Cert, "CONSUL_CLIENT_KEY=" + s.Key,
	}
}

// Server starts a cluster of one, and publishes it.
func (s Secured) Server() *Node {
	s.w.T.Helper()
	n := s.w.Node("server-0", append(s.Args(ManagementToken), "-server", "-bootstrap")...).Plain()
	s.w.Publish(n)
	s.Ready(n)
	return n
}

// Ready waits until the agent has joined and takes the management token.
func (s Secured) Ready(n *Node) {
	s.w.T.Helper()
	s.w.Until(n.Name+" is in the catalog", func() error {
		cli := n.Beside(s.Env(ManagementToken)...).Launch(Tools.Consul, "catalog", "nodes")
		if s.w.ExitCode(cli.Process) != 0 || !cli.Logged(n.Name) {
			return fmt.Errorf("not yet: %s", cli.Output())
		}
		return nil
	})
}
