//go:build linux

package faults

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// serverOfDC2 returns the only server of a second datacenter. It does not start it.
func serverOfDC2(w *e2e.World, args ...string) *e2e.Node {
	return w.Node("other-0", append(args, "-server", "-bootstrap", "-datacenter=dc2", "-retry-interval-wan=1s")...)
}

func joinWAN(server *e2e.Node) string { return "-retry-join-wan=" + server.Addr.String() }

func replicatingWith(token string) string {
	return fmt.Sprintf(`-hcl=acl { tokens { replication = %q } }`, token)
}

// WAN gossip has a bind address of its own, but RPC listens on bind_addr alone.
func TestRPCThatIsBoundToTheLANAddressAlone(t *testing.T) {
	w := e2e.NewWorld(t)
	first := w.SoleServer()
	second := serverOfDC2(w, joinWAN(first), "-bind=192.168.23.1")
	e2e.Must(t, second.AddAddress("192.168.23.1/24"))
	second.Args = append(second.Args, "-serf-wan-bind="+second.Addr.String(), "-advertise-wan="+second.Addr.String())
	second.Plain().WaitLog("New leader elected")
	waitReadFails("dc2", first, "connection refused")

	first.DoctorSays(78, "the datacenter dc2 does not serve a request", second.Addr.String()+":8300")
	second.DoctorSays(78, "FAIL other-datacenters", "the RPC port (8300)")
}

// Only one server has a WAN join entry. The others count on Consul to join them, which a firewall prevents.
func TestAServerThatAFirewallKeepsOutOfTheWANPool(t *testing.T) {
	w := e2e.NewWorld(t)
	other := serverOfDC2(w).Plain()
	servers := w.Servers("-retry-interval=1s", "-retry-interval-wan=1s")
	servers[0].Args = append(servers[0].Args, joinWAN(other))
	outside := servers[2]
	for _, server := range servers[:2] {
		e2e.Must(t, errors.Join(
			server.Drop(rig.Filter{From: outside.Addr, Port: 8302}),
			outside.Drop(rig.Filter{From: server.Addr, Port: 8302})))
	}
	w.Publish(servers...)
	for _, server := range servers {
		server.Plain()
	}
	w.WaitHealthy(servers...)
	waitReadWorks("dc2", servers[0])
	waitReadFails("dc2", outside, "No path to datacenter")

	outside.DoctorSays(78, "dc2 serves a request through server-", "not in this server's WAN pool", "8302")

	for _, server := range servers {
		e2e.Must(t, server.DropNothing())
	}
	outside.DoctorSays(0, "a request is served by dc2")
}

func TestASecondaryDatacenterThatWasNeverJoined(t *testing.T) {
	w := e2e.NewWorld(t)
	serverWithACLs(w)
	secondary := serverOfDC2(w, e2e.ACLWith(e2e.ManagementToken)).Plain().WaitLog("New leader elected")
	secondary.WaitLog("no path was found")

	secondary.DoctorSays(78, "primary_datacenter is dc1, but the WAN pool has only dc2", "retry_join_wan")
}

// Tokens are not replicated by default, so only the cache of a running server outlasts the primary.
func TestASecondaryThatRestartsWhileThePrimaryIsDown(t *testing.T) {
	w := e2e.NewWorld(t)
	primary := serverWithACLs(w)
	secondary := serverOfDC2(w, joinWAN(primary), e2e.ACLWith(e2e.ManagementToken), replicatingWith(e2e.ManagementToken))
	secondary.Plain().WaitLog("Synced node info")
	primary.Kill()
	secondary.Kill()
	secondary.Plain().WaitLog("New leader elected")
	_, err := secondary.API().KV().Put(&api.KVPair{Key: "any"}, writeAsManager)
	assertFailsWith(t, err, "403")

	doctorTellsManager(secondary, 78, "nothing answers at "+primary.Addr.String()+":8302", "tokens cannot be judged")
}

// ACLs are replicated, but the primary signs no CA for a token that lacks operator:write.
func TestAReplicationTokenThatCannotGetACA(t *testing.T) {
	w := e2e.NewWorld(t)
	const connect = "-hcl=connect { enabled = true }"
	primary := serverWithACLs(w, connect)
	token := newToken(primary, "replication", `acl = "write"`)
	secondary := serverOfDC2(w, connect, joinWAN(primary), e2e.ACLWith(e2e.ManagementToken), replicatingWith(token.SecretID))
	secondary.Plain().WaitLog("Synced node info").WaitLog("refused to sign our intermediate")
	_, _, err := secondary.API().Agent().ConnectCALeaf("web", readAsManager)
	assertFailsWith(t, err, "no PEM-encoded data")

	secondary.DoctorSays(0, "WARN replication: dc1 has not signed this datacenter's Connect CA", "operator:write")

	token.Policies = newPolicy(primary, "enough", `acl = "write", operator = "write"`)
	_, _, err = primary.API().ACL().TokenUpdate(token, writeAsManager)
	e2e.Must(t, err)
	secondary.Kill()
	secondary.Plain().WaitLog("received new intermediate certificate")
	w.RepeatUntil(0, func() *e2e.Node { return secondary.Tool(nil, "doctor", "--strict") }, "ACLs were replicated")
}
