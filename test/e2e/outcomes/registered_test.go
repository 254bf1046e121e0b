//go:build linux

package outcomes

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestATokenThatWasLostInARestart(t *testing.T) {
	w := e2e.NewWorld(t)
	server := aclServer(w)
	client := w.Client("web", `-hcl=primary_datacenter = "dc1", acl { enabled = true, default_policy = "deny" }`).Plain()
	setToken(client, "agent", e2e.ManagementToken)
	reports(client, asManager, 0, "registered works", "warn acl-token-missing", "lost at each restart")

	// The leader drops a node that leaves, but a sync of the leaving agent may bring it back.
	client.Stop()
	_, err := server.API().Catalog().Deregister(&api.CatalogDeregistration{Node: "web"}, &api.WriteOptions{Token: e2e.ManagementToken})
	e2e.Must(t, err)
	client.Plain()
	reports(client, asManager, 78, "leader works", "registered fails", "fail acl-token-missing: the agent has no agent token")
	reports(client, nil, 78, "leader works", "registered not-tried", "fail acl-token-missing")
	client.Alerts("ConsulFailure")
}

// Each fault here is named with no token in doctor's hands.
func TestTokensThatDoNotAllowEnough(t *testing.T) {
	w := e2e.NewWorld(t)
	server := aclServer(w)
	reader := tokenFor(server, "reader", `node_prefix "" { policy = "read" }, service_prefix "" { policy = "read" }`)
	nodes := tokenFor(server, "nodes", `node_prefix "" { policy = "write" }`)
	shop := tokenFor(server, "shop", `service "shop" { policy = "write" }`)
	withDefault := func(token string) string { return fmt.Sprintf("-hcl=acl { tokens { default = %q } }", token) }
	service := func(token string) string {
		return fmt.Sprintf(`-hcl=service { name = "shop", token = %q, check { ttl = "1h" } }`, token)
	}

	sound := w.Client("sound", e2e.ACLWith(nodes), service(shop), withDefault(reader)).Plain()
	reports(sound, nil, 0, "registered works: the catalog has its node, 1 service and 1 check", "dns works")
	sound.AlertsNobody()
	reports(server, nil, 0, "registered not-tried: the catalog has its node", "dns not-tried", "no token for DNS")
	reports(server, []string{"CONSUL_HTTP_TOKEN=" + nodes}, 0, "registered not-tried", "the token that was given needs")
	reports(server, asManager, 0, "registered works")
	server.AlertsNobody()
	sound.Stop()

	for name, c := range map[string]struct {
		args []string
		says string
	}{
		"service-token": {
			args: []string{e2e.ACLWith(nodes), service("")},
			says: "fail acl-token-missing: the agent has no token with service:write for shop",
		},
		"check-token": {
			args: []string{e2e.ACLWith(nodes), `-hcl=check { name = "disk", ttl = "1h" }`},
			says: "fail acl-token-missing: the agent has no token with node:write",
		},
		"unknown-token": {args: []string{e2e.ACLWith(e2e.SomeID)}, says: "fail acl-token-unknown"},
		"dns-token":     {args: []string{e2e.ACLWith(nodes), withDefault(shop)}, says: "fail dns-fails"},
		"acls-off":      {says: "fail acl-token-missing"},
	} {
		client := w.Client(name, c.args...).Plain()
		reports(client, nil, 78, "leader works", c.says)
		client.Alerts(e2e.AnyAlert)
		client.Stop()
	}

	setToken(server, "agent", reader)
	reports(server, nil, 78, "registered fails", "fail acl-token-denied: the agent token lacks node:write for server-0")
	server.Alerts("ConsulOutcomeFails")
}

// It is long because doctor gives a new agent 45 s to sync.
func TestAServiceThatIsMissingForNoKnownCause(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Client("web", `-hcl=service { name = "shop" }`).Plain()
	reports(client, nil, 0, "registered works")

	w.UntilSlowly("doctor misses the service", func() error {
		_, err := server.API().Catalog().Deregister(&api.CatalogDeregistration{Node: "web", ServiceID: "shop"}, nil)
		doctor := client.Tool(nil, "doctor")
		if w.ExitCode(doctor.Process) != 78 || !e2e.HoldsAll(doctor.Output(), "the catalog lacks the service shop", "this agent's log") {
			return errors.Join(errors.New(doctor.Output()), err)
		}
		return nil
	})
}
