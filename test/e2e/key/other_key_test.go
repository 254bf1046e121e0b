//go:build linux

package key

import (
	"os"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestWrongKeyNamesBothCauses(t *testing.T) {
	w := e2e.NewWorld(t)
	w.SoleServer("-encrypt=" + rig.NewKey(32))
	w.Client("worker-1", "-encrypt="+rig.NewKey(32)).Run("--timeout=4s").WaitLog("looking again").
		Exits(78, "this key is wrong", "stale DNS record")
}

func TestNamePointsAtAStrangerForAWhile(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		key := "-encrypt=" + rig.NewKey(32)
		server := w.SoleServer(key)
		stranger := w.SoleServer("-encrypt=" + rig.NewKey(32))
		client := w.Client("worker-1", key, "-retry-interval=1s")
		start(client)
		stranger.WaitLog("No installed keys could decrypt")
		const staleRecordLasts = 2 * time.Second
		time.Sleep(staleRecordLasts)
		w.Publish(server)
		w.WaitHealthy(server, client)
	})
}

func TestALateNameThatPointsBrieflyAtAnotherKey(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers("-encrypt=" + rig.NewKey(32))
	neighbour := w.Neighbour("-encrypt=" + rig.NewKey(32))
	for _, n := range servers {
		n.Run()
	}
	for _, n := range servers {
		n.WaitLog("peers missing")
	}
	// That is longer than the gate waits for a peer with another key to go away.
	const nameIsLateBy = 22 * time.Second
	time.Sleep(nameIsLateBy)
	w.Publish(neighbour)
	for _, n := range servers {
		n.WaitLog("disagrees on the key")
	}
	w.Publish(servers...)
	w.WaitHealthy(servers...)
}

func TestClusterPullsInAClientWhoseNamePointsAtStrangers(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		args := []string{"-encrypt=" + rig.NewKey(32), `-hcl=gossip_lan { suspicion_mult = 30 }`}
		server := w.SoleServer(args...)
		client := w.Client("worker-1", append(args, "-node-id="+e2e.SomeID)...).Plain()
		w.WaitHealthy(server, client)
		w.SoleServer("-encrypt=" + rig.NewKey(32))
		client.Kill()
		e2e.Must(w.T, os.RemoveAll(client.DataDir))
		start(client)
		w.WaitHealthy(server, client)
	})
}

func TestStrangerAmongPeersThatAreNotUpYet(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		servers := w.Servers("-encrypt="+rig.NewKey(32), "-retry-interval=1s")
		w.Publish(append(servers, w.SoleServer("-encrypt="+rig.NewKey(32)))...)
		for _, n := range servers {
			start(n)
		}
		w.WaitHealthy(servers...)
	})
}
