//go:build linux

package nodeid

import (
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/test/e2e"
)

const fromHost = "-disable-host-node-id=false"

func asPlainOnItsOwnHost(n *e2e.Node) { n.WithProductUUID(uuid.NewString()).Plain() }

func TestWipedClientKeepsItsHostBasedID(t *testing.T) {
	t.Parallel()
	for source, files := range map[string]map[string]string{
		"product_uuid": {"sys/class/dmi/id/product_uuid": strings.ToUpper(e2e.SomeID) + "\n"},
		"machine-id":   {"etc/machine-id": strings.ReplaceAll(e2e.SomeID, "-", "") + "\n"},
		"boot_id":      {"etc/machine-id": "uninitialized\n"},
	} {
		t.Run(source, func(t *testing.T) {
			w := e2e.NewWorld(t)
			server := w.SoleServer()
			client := w.Client("worker-1", fromHost).WithFiles(files)
			client.Env = []string{"HOST_SYS=" + client.Path("sys"), "HOST_ETC=" + client.Path("etc")}
			w.WaitHealthy(server, client.Plain())
			id := client.ID()

			report, printed := client.Wiped().Check()
			if !e2e.HasFinding(report, "node-id", "ok", id) {
				t.Errorf("check does not foresee the ID %s:\n%s", id, printed)
			}
			w.WaitHealthy(server, client.Run().WaitLog("Synced node info"))
			if client.ID() != id {
				t.Errorf("it had the ID %s, and came back as %s", id, client.ID())
			}
		})
	}
}

func TestWipedServerKeepsItsHostBasedID(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		servers := w.Formed(asPlainOnItsOwnHost, fromHost)
		w.LeaderFirst(servers)
		follower := servers[2]
		id := follower.ID()

		start(follower.Wiped())
		w.WaitHealthy(servers...)
		if follower.ID() != id {
			w.T.Errorf("it had the ID %s, and came back as %s", id, follower.ID())
		}
	})
}

func TestWipedServerKeepsItsHostBasedIDThroughAnOutage(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		// A slow test machine must not give autopilot the time to remove the server that returns last.
		const keepsDeadServers = "-hcl=autopilot { cleanup_dead_servers = false }"
		servers := w.Formed(asPlainOnItsOwnHost, fromHost, keepsDeadServers)
		last := servers[2]
		id := last.ID()
		for _, n := range servers {
			n.Kill()
		}

		// Gossip forgets it in the restart, so only raft knows its ID.
		start(servers[0])
		start(servers[1])
		servers[0].WaitLog("New leader elected")
		servers[1].WaitLog("New leader elected")
		start(last.Wiped())
		if last.WaitUp().ID() != id {
			w.T.Errorf("it had the ID %s, and came back as %s", id, last.ID())
		}
		w.WaitHealthy(servers...)
	})
}

// The first may come back with its data, and two agents with one name and one ID would overwrite each other.
func TestNamesakeOnTheSameHostDoesNotTakeAHostBasedID(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	first := w.Client("worker-1", fromHost).Plain()
	w.WaitHealthy(server, first)
	id := first.ID()
	first.Kill()

	second := w.Client("second", "-node=worker-1", fromHost).Run().WaitUp()
	if second.ID() == id {
		t.Error("it has the ID of the first")
	}
}

// Plain Consul comes back under the host's ID, so a start that had seen no member list would be worse.
func TestWipedClientKeepsItsHostBasedIDThoughDNSMisleads(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Client("worker-1", fromHost).Plain()
	w.WaitHealthy(server, client)
	id := client.ID()
	w.Publish(w.Bare("vacant"))
	client.Wiped().Run().WaitLog("config written")
	w.Publish(server)
	w.WaitHealthy(server, client)
	if client.ID() != id {
		t.Errorf("it had the ID %s, and came back as %s", id, client.ID())
	}
}
