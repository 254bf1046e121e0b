//go:build linux

package outcomes

import (
	"errors"
	"fmt"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestDatacentersThatEachJoinedItself(t *testing.T) {
	w := e2e.NewWorld(t)
	east := w.Node("east", "-server", "-bootstrap")
	west := w.Node("west", "-server", "-bootstrap", "-datacenter=dc2")
	e2e.Must(t, errors.Join(east.Drop(rig.Filter{From: west.Addr}), west.Drop(rig.Filter{From: east.Addr})))
	for _, n := range []*e2e.Node{east, west} {
		n.Args = append(n.Args, "-retry-join-wan="+east.Addr.String(), "-retry-join-wan="+west.Addr.String())
		n.Plain()
	}
	east.WaitLog("Synced with")
	west.WaitLog("Synced with")
	reports(east, nil, 78, "leader works", "other-datacenters fails", "fail wan-cut")

	e2e.Must(t, errors.Join(east.DropNothing(), west.DropNothing()))
	peer := fmt.Sprint(west.Addr, ":8302")
	reports(east, nil, 78, "other-datacenters fails", "fail wan-not-joined", "consul join -wan "+peer)
	east.Alerts("ConsulOutcomeFails")

	east.Beside().Launch(e2e.Tools.Consul, "join", "-wan", peer).Exits(0)
	reports(east, nil, 0, "other-datacenters works: a request is served by dc2")
	east.AlertsNobody()
}

// Gossip works in both directions, so no rule sees a fault.
func TestRequestsThatPassInOneDirection(t *testing.T) {
	w := e2e.NewWorld(t)
	east := w.SoleServer()
	west := w.Node("west", "-server", "-bootstrap", "-datacenter=dc2", "-retry-join-wan="+east.Addr.String(), "-http-port=-1")
	e2e.Must(t, east.Drop(rig.Filter{From: west.Addr, Protocol: "tcp", Port: 8300}))
	west.Plain()

	reports(west, nil, 78, "leader works", "other-datacenters fails: the datacenter dc1 does not serve a request", "logs")
	reports(east, nil, 78, "other-datacenters fails: the datacenter dc2 answers, but its requests do not get here")
}

func TestReplication(t *testing.T) {
	w := e2e.NewWorld(t)
	primary := aclServer(w)
	secondary := w.Node("second", "-server", "-bootstrap", "-datacenter=dc2", "-retry-join-wan="+primary.Addr.String(),
		fmt.Sprintf(`-hcl=primary_datacenter = "dc1"
			acl { enabled = true, default_policy = "deny", enable_token_replication = true, enable_token_persistence = true,
				tokens { agent = %q } }`, e2e.ManagementToken)).Plain()
	reports(secondary, nil, 78, "other-datacenters works", "replication fails", "no replication token")
	secondary.Alerts("ConsulOutcomeFails")

	setToken(secondary, "replication", tokenFor(primary, "nothing", `key "x" { policy = "deny" }`))
	reports(secondary, nil, 78, "replication fails", "with its replication token")

	setToken(secondary, "replication", e2e.ManagementToken)
	reports(secondary, nil, 0, "replication works")
	secondary.AlertsNobody()
	reports(primary, nil, 0, "other-datacenters works")

	// With no HTTP API, the RPC port tells the same.
	secondary.Stop()
	secondary.Plain("-http-port=-1")
	reports(secondary, nil, 0, "leader works", "other-datacenters works", "replication works")
}

func TestDatacentersThatDoNotFitTogether(t *testing.T) {
	w := e2e.NewWorld(t)
	first := aclServer(w)
	joinsFirst := []string{"-server", "-bootstrap", "-retry-join-wan=" + first.Addr.String()}

	ownPrimary := fmt.Sprintf(`-hcl=primary_datacenter = "dc2"
		acl { enabled = true, default_policy = "deny", tokens { master = %[1]q, agent = %[1]q } }`, e2e.SomeID)
	second := w.Node("second", append(joinsFirst, "-datacenter=dc2", ownPrimary)...).Plain()
	reports(second, nil, 78, "other-datacenters works", "replication fails: the datacenter dc1 does not replicate")

	namesake := w.Node("namesake", joinsFirst...).Plain()
	reports(namesake, nil, 78, "other-datacenters fails: another cluster in the WAN pool has this datacenter's name")
}
