//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

var (
	readAsManager  = &api.QueryOptions{Token: e2e.ManagementToken}
	writeAsManager = &api.WriteOptions{Token: e2e.ManagementToken}
)

// localAPI reaches an agent from its own host, which also works behind a gateway.
func localAPI(n *e2e.Node) rig.API {
	return rig.NewAPI("127.0.0.1:8500", &http.Transport{DialContext: n.Dial, DisableKeepAlives: true})
}

// doctorTellsManager is Node.DoctorSays for an operator who has the management token.
func doctorTellsManager(n *e2e.Node, code int, words ...string) {
	n.T.Helper()
	n.World.RepeatUntil(code, func() *e2e.Node {
		return n.Tool([]string{"CONSUL_HTTP_TOKEN=" + e2e.ManagementToken}, "doctor")
	}, words...)
}

// serverWithACLs starts a cluster of one that denies by default, and publishes it.
func serverWithACLs(w *e2e.World, args ...string) *e2e.Node {
	server := w.Node("server-0", append(args, "-server", "-bootstrap", e2e.ACLWith(e2e.ManagementToken))...)
	w.Publish(server)
	return server.Plain().WaitLog("Synced node info")
}

// newPolicy returns what links a token to a new policy.
func newPolicy(server *e2e.Node, name, rules string) []*api.ACLTokenPolicyLink {
	server.T.Helper()
	policy, _, err := server.API().ACL().PolicyCreate(&api.ACLPolicy{Name: name, Rules: rules}, writeAsManager)
	e2e.Must(server.T, err)
	return []*api.ACLTokenPolicyLink{{ID: policy.ID}}
}

func newToken(server *e2e.Node, name, rules string) *api.ACLToken {
	server.T.Helper()
	token, _, err := server.API().ACL().TokenCreate(&api.ACLToken{Policies: newPolicy(server, name, rules)}, writeAsManager)
	e2e.Must(server.T, err)
	return token
}

// readIn reads the catalog of a datacenter through an agent.
func readIn(datacenter string, through *e2e.Node) error {
	_, _, err := localAPI(through).Catalog().Nodes(&api.QueryOptions{Datacenter: datacenter, Token: e2e.ManagementToken})
	return err
}

func waitReadWorks(datacenter string, through *e2e.Node) {
	through.T.Helper()
	through.World.UntilSlowly(through.Name+" reads in "+datacenter, func() error { return readIn(datacenter, through) })
}

func waitReadFails(datacenter string, through *e2e.Node, reason string) {
	through.T.Helper()
	through.World.UntilSlowly(fmt.Sprintf("a read in %s fails with %q", datacenter, reason), func() error {
		if got := fmt.Sprint(readIn(datacenter, through)); !strings.Contains(got, reason) {
			return fmt.Errorf("its error is %s", got)
		}
		return nil
	})
}

func assertFailsWith(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Fatalf("want an error with %q, got %v", reason, err)
	}
}
