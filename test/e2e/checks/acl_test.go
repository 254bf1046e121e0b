//go:build linux

package checks

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/pki"
)

func TestTokenThatTheClusterDoesNotKnow(t *testing.T) {
	w := e2e.NewWorld(t)
	w.Publish(w.Node("server-0", "-server", "-bootstrap", e2e.ACLWith(e2e.ManagementToken)).Plain().
		WaitLog("Synced node info"))
	w.Client("stale", e2e.ACLWith("hunter2")).WarnsOf("acl", "acl-token-unknown", "agent token", "-hcl").
		PreparesWith("does not know this agent's").
		Plain().WaitUp().WaitLog("ACL not found")

	client := w.Client("worker-1", e2e.ACLWith(e2e.ManagementToken))
	client.ComesToSay("acl", "ok", "allows the agent token node:write")
	client.Plain().WaitUp()
	w.Until("the token is set", func() error {
		_, err := client.API().Agent().UpdateAgentACLToken("hunter2", &api.WriteOptions{Token: e2e.ManagementToken})
		return err
	})
	client.Stop()
	client.WarnsOf("acl", "acl-token-unknown", "acl-tokens.json")
}

// tokenFor makes a token that has these rules, through a server's API.
func tokenFor(server *e2e.Node, name, rules string) string {
	server.T.Helper()
	acl := server.API().ACL()
	asManager := &api.WriteOptions{Token: e2e.ManagementToken}
	policy, _, err := acl.PolicyCreate(&api.ACLPolicy{Name: name, Rules: rules}, asManager)
	e2e.Must(server.T, err)
	token, _, err := acl.TokenCreate(&api.ACLToken{Policies: []*api.ACLTokenPolicyLink{{ID: policy.ID}}}, asManager)
	e2e.Must(server.T, err)
	return token.SecretID
}

func TestWhatTokensAllow(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.Node("server-0", "-server", "-bootstrap", e2e.ACLWith(e2e.ManagementToken)).Plain().WaitLog("Synced node info")
	w.Publish(server)
	reader := tokenFor(server, "reader", `node_prefix "" { policy = "read" }`)
	writer := tokenFor(server, "writer", `node "web-1" { policy = "write" }, service "web" { policy = "write" }`)
	service := func(name string) string { return fmt.Sprintf("-hcl=service { name = %q, token = %q }", name, writer) }

	w.Client("none", e2e.ACLWith("")).WarnsOf("acl", "acl-token-missing", "anonymous token lacks node:write for none")
	w.Client("reader", e2e.ACLWith(reader)).WarnsOf("acl", "acl-token-denied", "lacks node:write for reader").
		Plain().WaitLog("Node info update blocked by ACLs")

	web := w.Client("web-1", e2e.ACLWith(writer), service("web"))
	web.ComesToSay("acl", "ok", "allows the service token service:write for web")
	web.DrawsNoWarning()
	web.Args = append(web.Args, service("db"))
	web.WarnsOf("acl", "acl-token-denied", "lacks service:write for db").
		Plain().WaitLog("Synced node info").WaitLog("Service registration blocked by ACLs")
}

// overhear returns all that has been sent to these ports of n, where no Consul listens.
func overhear(n *e2e.Node, ports ...int) func() string {
	var mu sync.Mutex
	var heard strings.Builder
	for _, port := range ports {
		listener := n.Listen(port)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				request := make([]byte, 4096)
				size, _ := io.ReadAtLeast(conn, request, 2)
				mu.Lock()
				heard.Write(request[:size])
				mu.Unlock()
				fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n<html>")
				conn.Close()
			}
		}()
	}
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return heard.String()
	}
}

func TestAgentTokenReachesOnlyConsul(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.Node("server-0", "-server", "-bootstrap", e2e.ACLWith(e2e.ManagementToken), "-http-port=8555").
		Plain().WaitLog("Synced node info")
	squatter := w.Bare("squatter")
	w.Publish(server, squatter)
	client := w.Client("worker-1", e2e.ACLWith(e2e.ManagementToken), "-http-port=-1")
	client.Env = []string{"HTTP_PROXY=http://" + squatter.Addr.String() + ":8500"}
	listeners := []func() string{
		overhear(server, 8500, 8501), overhear(squatter, 8300, 8500, 8501), overhear(client, 8500),
	}

	client.ComesToSay("acl", "ok", "allows the agent token node:write")
	client.Run().WaitUp()
	for _, command := range [][]string{
		{"doctor"}, {"probe", "--voter"}, {"wait", "--timeout=1s"}, {"leave", "--timeout=1s"},
	} {
		w.ExitCode(client.Tool(nil, command...).Process)
	}
	for _, heard := range listeners {
		if strings.Contains(heard(), e2e.ManagementToken) {
			t.Errorf("another program was sent the token:\n%s", heard())
		}
	}
	// The user's own token goes to the address that the user gives, which shows that the listeners hear.
	client.Tool([]string{"CONSUL_HTTP_TOKEN=" + e2e.SomeID}, "leave", "--timeout=1s").Exits(69)
	if !strings.Contains(listeners[2](), e2e.SomeID) {
		t.Error("the listener hears no token even when one is sent")
	}
}

func TestTokenOfAnAgentWithACAStaysOutOfPlainText(t *testing.T) {
	w := e2e.NewWorld(t)
	w.Publish(w.Node("server-0", "-server", "-bootstrap", e2e.ACLWith(e2e.ManagementToken)).Plain().
		WaitLog("Synced node info"))
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	w.Client("worker-1", e2e.ACLWith(e2e.ManagementToken), `-hcl=ca_file = "ca.pem"`).WithFiles(ca.Files(ca)).
		ComesToSay("acl", "skip", "not sent in plain text")
}

func TestAutoConfigWithAnEmptyJWT(t *testing.T) {
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	n := e2e.NewWorld(t).Node("worker-1", `-hcl=ca_file = "ca.pem", verify_outgoing = true
		auto_config { enabled = true, intro_token_file = "jwt", server_addresses = ["127.0.0.1"] }`).WithFiles(ca.Files(ca))
	n.WriteFile("jwt", "")
	n.WarnsOf("acl", "intro-token-invalid", "it is empty")
	if e2e.OldConsul {
		n.Finds("config", "fail", "auto_config") // it came with Consul 1.8
		return
	}
	n.Plain().WaitLog("intro_token_file did not contain any token")
}
