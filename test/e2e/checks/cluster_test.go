//go:build linux

package checks

import (
	"fmt"
	"slices"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/pki"
	"github.com/consul-init/consul-init/test/rig"
)

func TestPeersOfAnotherDatacenterOrWithoutUDP(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	w.Client("server-1", "-server", "-datacenter=dc2").
		WarnsOf("cluster", "datacenter-mismatch", "is in dc2", "from -datacenter", "is in datacenter dc1").
		Plain().WaitUp().WaitLog("wrong datacenter")

	client := w.Client("worker-1")
	client.ComesToSay("cluster", "ok", "1 running server")
	e2e.Must(t, server.Drop(rig.Filter{Protocol: "udp", Port: 8301}))
	client.WarnsOf("cluster", "udp-blocked", "8301", "probes will fail").PreparesWith("never over UDP").Plain().WaitUp()
}

func TestServersThatEachElectThemselves(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers("-bootstrap-expect=1")
	w.Publish(servers...)
	servers[0].WarnsOf("cluster", "several-bootstrap", "each will elect itself")

	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers[:2] {
		n.Plain()
	}
	for _, n := range servers[:2] {
		n.WaitLog("New leader elected")
	}
	w.Publish(servers...)
	servers[2].WarnsOf("cluster", "several-bootstrap", "server-2", "server-0", "server-1")
	w.Client("worker-1").WarnsOf("cluster", "cluster-split", "2 clusters", "led by server-0", "led by server-1").
		PreparesWith("2 clusters")
}

func TestServersThatCannotElect(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers[:2] {
		n.Plain()
	}
	for _, n := range servers[:2] {
		n.WaitLog("(LAN) joined")
	}
	w.Publish(servers...)
	last := servers[2]
	last.WarnsOf("cluster", "cluster-split", "server-0 knows no other", "server-1 knows no other")

	last.Args = append(last.Args, "-bootstrap-expect=5")
	last.WarnsOf("cluster", "expect-mismatch", "server-2 has 5", "server-0 has 3").PreparesWith("server-2 has 5").
		Plain().WaitLog("conflicting expect value")
}

func TestServersThatAllJoinOneSeedDrawNoWarning(t *testing.T) {
	t.Parallel()
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	for _, secure := range []bool{false, true} {
		t.Run(fmt.Sprint("by name with TLS and ACLs: ", secure), func(t *testing.T) {
			w := e2e.NewWorld(t)
			var servers []*e2e.Node
			for i := range 3 {
				servers = append(servers, w.Node(fmt.Sprint("server-", i), "-server", "-bootstrap-expect=3"))
			}
			join := []string{"-retry-join=" + servers[0].Addr.String()}
			var ofServers, ofClients []string
			if secure {
				w.DNS.Serve(rig.Records("server-0"+rig.Domain, servers[0].Addr))
				join = []string{
					"-retry-join=server-0", "-encrypt=" + e2e.Key32, e2e.ACLWith(e2e.ManagementToken), "-https-port=8501",
				}
				ofServers = []string{
					e2e.OwnTLSFiles, e2e.MutualTLS, "-hcl=auto_encrypt { allow_tls = true }, connect { enabled = true }",
				}
				ofClients = []string{`-hcl=ca_file = "ca.pem", verify_server_hostname = true, auto_encrypt { tls = true }`}
			}
			for _, n := range servers {
				n.WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca)).Args = slices.Concat(n.Args, join,
					ofServers)
			}
			client := w.Node("worker-1", slices.Concat(join, ofClients)...).WithFiles(ca.Files(ca))

			servers[1].DrawsNoWarning()
			for _, n := range servers {
				n.DrawsNoWarning()
				n.Plain().WaitUp()
			}
			servers[0].WaitLog("New leader elected").WaitLog("Synced node info")
			client.DrawsNoWarning()
			if secure {
				client.ComesToSay("tls", "ok", "accepts the certificate of server")
				client.ComesToSay("acl", "ok", "allows the agent token node:write")
				w.Node("worker-2", append(join, e2e.OwnTLSFiles, e2e.MutualTLS)...).
					WithFiles(ca.Issue(pki.Spec{Name: "worker-2"}).Files(ca)).
					ComesToSay("acl", "ok", "allows the agent token node:write")
			}
			servers[2].Stop()
			servers[2].DrawsNoWarning()
		})
	}
}

func TestFederation(t *testing.T) {
	w := e2e.NewWorld(t)
	const quick = "-retry-interval-wan=1s"
	primary := w.Node("server-0", "-server", "-bootstrap", "-encrypt="+e2e.Key32).Plain().WaitLog("New leader elected")
	wan := "-retry-join-wan=" + primary.Addr.String()
	second := func(args ...string) *e2e.Node {
		return w.Node(fmt.Sprint("other-", len(w.Hosts)),
			append([]string{"-server", "-bootstrap", "-datacenter=dc2", "-encrypt=" + e2e.Key32, quick}, args...)...)
	}
	second(wan, "-encrypt="+e2e.Key16).WarnsOf("cluster", "key-mismatch", "the WAN peer at "+primary.Addr.String())
	second("-retry-join-wan=nowhere.").WarnsOf("cluster", "peer-unresolved", "WAN join entry nowhere.")
	second(wan+":8301").WarnsOf("peers", "peer-port", "for the LAN pool", ":8302")
	second(wan, `-hcl=primary_datacenter = "dcl"`).WarnsOf("cluster", "primary-unknown", "is dcl", "only dc1")

	sound := second(wan, "-client=127.0.0.1", `-hcl=primary_datacenter = "dc1"`)
	sound.DrawsNoWarning()
	sound.Plain().WaitLog("EventMemberJoin: server-0.dc1")
	w.RepeatUntil(0, func() *e2e.Node { return sound.Tool(nil, "doctor", "--strict") })
	primary.Kill()
	second(wan).WarnsOf("cluster", "wan-cut", "nothing answers at "+primary.Addr.String()+":8302")
	sound.IsBroken("FAIL cluster: no ", "datacenter")
}
