//go:build linux

package lifecycle

import (
	"fmt"
	"os"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
)

// Raft takes a snapshot by the number of entries, so a few large values make a log of any size.
func TestGuardsHoldWith600MBOfLog(t *testing.T) {
	w := e2e.NewWorld(t)
	acl := e2e.ACLWith(e2e.ManagementToken)
	servers := w.Servers(acl, "-hcl=autopilot { cleanup_dead_servers = false }")
	w.Publish(servers...)
	for _, n := range servers {
		n.Run()
	}
	asAdmin := &api.WriteOptions{Token: e2e.ManagementToken}
	for i := range 1200 {
		w.Until("a value is written", func() error {
			_, err := servers[0].API().KV().Put(&api.KVPair{Key: fmt.Sprint(i % 10), Value: make([]byte, 500_000)}, asAdmin)
			return err
		})
	}

	for _, n := range servers {
		w.RepeatUntil(0, func() *e2e.Node { return voterProbe(n, nil) })
		n.Tool(nil, "wait", "--can-stop").Exits(0, "can stop")
	}

	for _, n := range servers {
		n.Kill()
	}
	stopped := servers[0]
	log, err := os.Stat(stopped.Path("data/raft/raft.db"))
	e2e.Must(t, err)
	if snapshots, _ := os.ReadDir(stopped.Path("data/raft/snapshots")); log.Size() < 600e6 || len(snapshots) > 0 {
		t.Fatalf("the log has %d bytes, beside %d snapshots", log.Size(), len(snapshots))
	}
	e2e.Must(t, os.Remove(stopped.Path("data/serf/local.snapshot")))
	neighbour := w.Neighbour()
	w.Publish(neighbour)
	stopped.Run("--timeout=2s").Exits(78, "belongs to another cluster", neighbour.Addr.String())
	neighbour.IsAlone()
}
