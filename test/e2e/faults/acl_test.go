//go:build linux

package faults

import (
	"fmt"
	"testing"

	"github.com/hashicorp/consul/api"
	"github.com/miekg/dns"

	"github.com/consul-init/consul-init/test/e2e"
)

const (
	writesNodes = `node_prefix "" { policy = "write" }, service_prefix "" { policy = "read" }`
	writesAll   = `node_prefix "" { policy = "write" }, service_prefix "" { policy = "write" }`
)

// Consul registers a service with the default token, whatever the agent token allows.
func TestAServiceFileThatCountsOnTheAgentToken(t *testing.T) {
	w := e2e.NewWorld(t)
	token := newToken(serverWithACLs(w), "agent", writesAll)
	client := w.Client("worker-1", e2e.ACLWith(token.SecretID), `-hcl=service { name = "web", port = 80 }`)
	client.Plain().WaitLog("Service registration blocked by ACLs")

	client.DoctorSays(78, "no token with service:write for web", "The agent token is not used")
	client.WarnsOf("acl", "acl-token-missing", "service:write for web")
}

// A server takes the token for its recovery token, which may write no node, and never looks at its policies.
func TestARecoveryTokenThatIsAlsoTheDefaultToken(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.Node("server-0", "-server", "-bootstrap", fmt.Sprintf(`-hcl=primary_datacenter = "dc1"
		acl { enabled = true, default_policy = "deny", tokens { master = %[1]q, default = %[1]q, agent_master = %[1]q } }`,
		e2e.ManagementToken))
	server.Plain()
	if e2e.OldConsul { // it takes the recovery token as such only in its agent API
		server.WaitLog("Synced node info").DoctorSays(0, "the catalog has its node")
		return
	}
	server.WaitLog("Node info update blocked by ACLs")

	const says = "the default token is also the recovery token"
	server.DoctorSays(78, says)
	server.WarnsOf("acl", "acl-token-denied", says)
}

// serviceWhoseTokenIsDeleted returns a client with the passing service web, which it can no longer write.
func serviceWhoseTokenIsDeleted(w *e2e.World) *e2e.Node {
	server := serverWithACLs(w)
	agentToken := newToken(server, "agent", writesNodes)
	client := w.Client("worker-1", e2e.ACLWith(agentToken.SecretID)).Plain().WaitLog("Synced node info")

	token := newToken(server, "web", `service "web" { policy = "write" }`)
	definition := client.WriteFile("web.json", `{"service": {"name": "web", "check": {"ttl": "1h", "status": "passing"}}}`)
	runConsul(client, token.SecretID, "services", "register", definition)
	client.WaitLog("Synced service")
	_, err := server.API().ACL().TokenDelete(token.AccessorID, writeAsManager)
	e2e.Must(w.T, err)
	return client
}

func runConsul(n *e2e.Node, token string, args ...string) {
	n.T.Helper()
	n.Beside("CONSUL_HTTP_TOKEN=" + token).Launch(append([]string{e2e.Tools.Consul}, args...)...).Exits(0)
}

func assertWebStillPasses(n *e2e.Node) {
	n.T.Helper()
	passing, _, err := n.API().Health().Service("web", "", true, readAsManager)
	if len(passing) != 1 {
		n.T.Fatalf("the catalog has %d passing instances of web (%v)", len(passing), err)
	}
}

func TestAServiceThatOutlivesItsTokenStaysInTheCatalog(t *testing.T) {
	client := serviceWhoseTokenIsDeleted(e2e.NewWorld(t))
	runConsul(client, e2e.ManagementToken, "services", "deregister", "-id=web")
	client.WaitLog("Service deregistration blocked by ACLs")
	assertWebStillPasses(client)

	doctorTellsManager(client, 78, "the catalog still has the service web", "/v1/catalog/deregister")
	assertWebStillPasses(client)

	_, err := client.API().Catalog().Deregister(&api.CatalogDeregistration{Node: client.Name, ServiceID: "web"}, writeAsManager)
	e2e.Must(t, err)
	doctorTellsManager(client, 0, "the catalog has its node, 0 services and 0 checks")
}

func TestACheckThatOutlivesItsTokenStaysPassing(t *testing.T) {
	client := serviceWhoseTokenIsDeleted(e2e.NewWorld(t))
	e2e.Must(t, client.API().Agent().UpdateTTLOpts("service:web", "", api.HealthCritical, readAsManager))
	client.WaitLog("Check registration blocked by ACLs")
	assertWebStillPasses(client)

	doctorTellsManager(client, 78, "the status critical of the check service:web", "does not know the service token")
	client.DoctorSays(78, "does not know the service token")
}

func allowAnonymous(server *e2e.Node, name, rules string) {
	const anonymous = "00000000-0000-0000-0000-000000000002"
	token := &api.ACLToken{AccessorID: anonymous, Policies: newPolicy(server, name, rules)}
	_, _, err := server.API().ACL().TokenUpdate(token, writeAsManager)
	e2e.Must(server.T, err)
}

// DNS finds a service only if it may also read the service's node.
func TestDNSThatMayReadServicesButNoNodes(t *testing.T) {
	server := serverWithACLs(e2e.NewWorld(t))
	allowAnonymous(server, "services", `service_prefix "" { policy = "read" }`)

	conn, err := server.Dial(t.Context(), "tcp", "127.0.0.1:8600")
	e2e.Must(t, err)
	defer conn.Close()
	question := new(dns.Msg).SetQuestion("consul.service.consul.", dns.TypeA)
	reply, _, err := new(dns.Client).ExchangeWithConn(question, &dns.Conn{Conn: conn})
	if err != nil || reply.Rcode != dns.RcodeNameError {
		t.Fatalf("want NXDOMAIN, got %v (%v)", reply, err)
	}

	server.DoctorSays(78, "does not find consul.service.consul.", "also needs node:read")

	allowAnonymous(server, "dns", `service_prefix "" { policy = "read" }, node_prefix "" { policy = "read" }`)
	server.DoctorSays(0, "finds consul.service.consul.")
}
