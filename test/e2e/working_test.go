//go:build linux

package e2e

import (
	"fmt"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

// Clusters that name a leader, and do not work.

func TestFullDisks(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	for _, n := range servers {
		n.mount("data", 0, "size=64m")
	}
	w.publish(servers...)
	each(servers, asPlainConsul)
	client := w.client("worker-1", "-retry-interval=1s").plain()
	w.healthy(append(servers, client)...)
	fill := func(n *node, leave string) {
		n.beside().start("sh", "-c", "rm -f data/filler; cat /dev/zero >data/filler; truncate -s -"+leave+" data/filler").exits(0)
	}
	fill(servers[0], "2M")
	w.ends(0, func() *node { return servers[0].tool(nil, "doctor") }, "WARN data-dir: the disk of server-0 is nearly full")
	each(servers, func(n *node) { fill(n, "0") })
	if _, err := client.api().KV().Put(&api.KVPair{Key: "large", Value: make([]byte, 400_000)}, nil); err == nil {
		t.Fatal("a write succeeds")
	}
	for _, n := range servers {
		n.tool(nil, "doctor").exits(78, "the disk of "+n.Name+" is full")
	}
	servers[0].Kill()
	servers[0].finds("data-dir", "warn", "the disk of server-0 is full")
}

func TestLeadershipThatIsGivenUpAtOnce(t *testing.T) {
	t.Parallel()
	const router = `-hcl=config_entries { bootstrap = [{ kind = "service-router", name = "web", routes = [{ match { http { path_prefix = "/" } } }] }] }`
	for _, count := range []int{1, 3} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			w := newWorld(t)
			servers := w.servers(router, fmt.Sprint("-bootstrap-expect=", count))[:count]
			w.publish(servers...)
			each(servers, asPlainConsul)
			servers[0].up().logs("leader")
			w.ends(78, func() *node { return servers[0].tool(nil, "doctor") }, "(leader-unsteady)", "config_entries.bootstrap")
			servers[0].tool(nil, "doctor").exits(78)
			servers[0].tool(nil, "probe", "--voter", "--timeout=2s").exits(1)
			servers[0].tool(nil, "wait", "--timeout=2s").exits(69, "no leader within")
		})
	}
}

func TestSnapshotRestoredOntoServersOfTheOldNames(t *testing.T) {
	wd := newWard(newWorld(t), true)
	old := wd.formedOf("server", 1)[0]
	backup := old.path("backup.snap")
	old.sh("consul snapshot save " + backup).exits(0)
	next := wd.form("next", []*patient{old.movedTo("server-0", false)})[0]
	next.sh("consul snapshot restore " + backup).exits(0)
	next.gets(0, "consul-init doctor", "WARN node-id: the catalog has server-0", "at "+old.Addr.String())
	wd.ends(0, func() *node { return next.doctor("--strict") }, "could not check the servers' names in the catalog")
	wd.ends(78, func() *node { return next.doctor("--fail-unchecked") }, "FAIL cluster: could not check the servers' names")
}

func TestDoctorGoesOnPastABrokenFile(t *testing.T) {
	w := newWorld(t)
	n := w.bare("host")
	n.write("conf/consul.hcl", fmt.Sprintf("server = true\nbootstrap = true\nnode_name = \"mine\"\ndata_dir = %q\nencrypt = %q\nports { serf_lan = 9301 }", n.data, k32))
	n.args = words("-config-dir=conf", rig.QuietAndQuick)
	n.plain().logs("New leader elected").write("conf/consul.hcl", "server = {")
	w.ends(0, func() *node { return n.tool(nil, "doctor") }, "WARN config:", "consul.hcl", "mine leads 1 voter")
}

func TestProbeAndWaitFindTheAgentsPort(t *testing.T) {
	w := newWorld(t)
	n := w.node("server-0", "-server", "-bootstrap", "-http-port=9500").plain().up()
	n.tool(nil, "wait", "--timeout=80s").exits(0)
	w.ends(0, func() *node { return n.tool(nil, "probe", "--voter", probeTimeout) })
}
