//go:build linux

package nodeid

import (
	"testing"

	"github.com/consul-init/consul-init/nodeid"
	"github.com/consul-init/consul-init/test/e2e"
)

func TestNameAliveElsewhereIsAWarning(t *testing.T) {
	w := e2e.NewWorld(t)
	w.WaitHealthy(w.SoleServer(), w.Client("worker-1").Run())
	twin := w.Client("worker-1")
	twin.Finds("node-id", "warn", "alive at another address")
	twin.Plain().WaitUp()
}

func TestSecondAgentOfOneNameHarmsNobody(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		server := w.SoleServer()
		first := w.Client("web")
		start(first)
		w.WaitHealthy(server, first)
		stillHolds := first.HoldsServiceAndLock(server)
		second := w.Client("web")
		start(second)
		second.WaitLog("is reserved by node")
		stillHolds()
		if second.Logged("consul-init:") && !second.Logged("the name web is taken") {
			w.T.Error("the second does not warn")
		}
	})
}

func TestLiveNamesakesIDIsNeverUsed(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	first := w.Client("web").Run()
	w.WaitHealthy(server, first)
	clone := w.Client("web")
	clone.WriteFile("data/node-id", first.ID())
	for _, n := range []*e2e.Node{
		clone.Prepare(), w.Client("WEB").Prepare("--node-id-mode=derive"), w.Client("web", "-server").
			Prepare("--node-id-mode=derive"),
	} {
		if n.Exits(0).WaitLog("is taken").ReadFile("data/node-id") == first.ID() {
			t.Errorf("%v has the live namesake's ID", n.Args)
		}
	}
	if clone.ReadFile(nodeid.BackupPath(clone.DataDir, first.ID())) != first.ID() {
		t.Error("the stored ID has no backup")
	}
}

func TestClientThatSawNoMemberTakesNobodysID(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	first := w.Client("web").Run()
	w.WaitHealthy(server, first)
	stillHolds := first.HoldsServiceAndLock(server)
	w.Publish()
	second := w.Client("web").Run().WaitUp()
	w.Publish(server)
	second.WaitLog("is reserved by node")
	stillHolds()
}

func TestNamesakesThatStartBeforeAnyServerGetTwoIDs(t *testing.T) {
	w := e2e.NewWorld(t)
	first := w.Client("web").Prepare("--timeout=1s").Exits(0)
	second := w.Client("web").Prepare("--timeout=1s").Exits(0)
	server := w.SoleServer()
	w.WaitHealthy(server, first.Plain())
	stillHolds := first.HoldsServiceAndLock(server)
	second.Plain().WaitLog("is reserved by node")
	stillHolds()
}
