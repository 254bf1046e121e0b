//go:build linux

package e2e

import (
	"testing"

	"github.com/consul-init/consul-init/test/pki"
)

// With the TLS settings of HashiCorp's deployment guide, a client has its certificate only in memory.
func TestClientsWithAutoEncrypt(t *testing.T) {
	w := newWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	servers := w.servers(ownTLSFiles, mutualTLS, aclWith(managementToken), "-retry-interval=1s",
		"-hcl=auto_encrypt { allow_tls = true }, connect { enabled = true }, autopilot { cleanup_dead_servers = false }")
	w.publish(servers...)
	each(servers, func(n *node) { n.given(ca.Issue(pki.Spec{Name: serversName}).Files(ca)).plain() })
	servers[0].logs("Synced node info")
	client := func(name, token string, args ...string) *node {
		return w.client(name, append(args, aclWith(token), `-hcl=ca_file = "ca.pem", verify_server_hostname = true, auto_encrypt { tls = true }`)...).given(ca.Files(ca))
	}
	client("none", "").warnsOf("acl", "auto-encrypt-refused", "has no token").plain().logs("Permission denied").Kill()
	client("stale", "hunter2").warnsOf("acl", "acl-token-unknown", "agent token").plain().logs("ACL not found").Kill()

	usual := client("usual", managementToken)
	usual.comesToSay("acl", "ok", "knows the token")
	httpsOnly := client("https-only", managementToken, "-http-port=-1", "-https-port=8501")
	closed := client("closed", managementToken, "-http-port=-1")
	clients := []*node{usual, httpsOnly}
	each(append(clients, closed), func(n *node) { n.plain() })
	for _, n := range clients {
		w.ends(0, func() *node { return n.tool(nil, "doctor", "--strict") }, "leads 3 voters", "Run doctor beside a server")
	}
	closed.up().doctorSays(78, "could not check whether there is a leader", "CONSUL_HTTP_ADDR")

	servers[2].Kill()
	for _, n := range clients {
		n.doctorSays(78, "(no-fault-tolerance)", servers[2].Addr.String())
	}
	servers[1].Kill()
	w.ends(78, func() *node { return usual.tool(nil, "doctor") }, "there is no leader; 1 server of 3 expected runs", "nothing answers for", "On server-0")
}
