//go:build linux

package nodeid

import (
	"os"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestServerWithRaftStateAndNoIDFile(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	server.Stop()
	server.WriteFile("data/node-id", "junk")
	server.Finds("node-id", "fail", "not safe")
	e2e.Must(t, os.Remove(server.Path("data/node-id")))
	server.Prepare().Exits(0).WaitLog("raft state but no node-id file")
	if _, err := os.Stat(server.Path("data/node-id")); err == nil {
		t.Error("an ID was written")
	}
	server.Plain().WaitUp()
}

// Gossip still lists the ID that the operator has just discarded.
func TestRestoredIDIsNoFault(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Client("worker-1").Plain()
	w.WaitJoined(server, client)
	client.Kill()
	client.WriteFile("data/node-id", e2e.SomeID)
	report := client.ComesToSay("node-id", "ok", "handed over")
	if report.NodeID.Value != e2e.SomeID || e2e.HasCode(report, "name-held") {
		t.Errorf("the restored ID is doubted: %v", report.Findings)
	}
}

func TestNewClientStartsWithTwoPagesFree(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		// Consul needs one page for the ID, and one for its keyring.
		key := "-encrypt=" + rig.NewKey(32)
		server := w.SoleServer(key)
		client := w.Client("worker-1", key)
		client.Mount("data", 0, "nr_blocks=2")
		start(client)
		w.WaitHealthy(server, client)
		id := client.ID()

		client.Kill()
		start(client)
		client.WaitUp()
		if client.ID() != id {
			w.T.Errorf("the ID went from %s to %s", id, client.ID())
		}
	})
}
