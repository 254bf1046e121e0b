//go:build linux

package nodeid

import (
	"os"
	"slices"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestSharedBootID(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer(fromHost)
	plain := w.Client("plain", fromHost).Plain().WaitLog("conflicting node ID")
	plain.Kill()

	first := w.Client("worker-1", fromHost).Run()
	second := w.Client("worker-2", fromHost).Run()
	w.WaitHealthy(server, first, second)
	if first.ID() != first.DerivedID() || second.ID() == first.ID() || second.ID() == server.ID() {
		t.Errorf("the IDs are %s, %s and %s", server.ID(), first.ID(), second.ID())
	}
}

func TestWipedClientComesBackAsTheSameNode(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	ours := w.Client("worker-1").Run()
	plain := w.Client("plain").Plain()
	w.WaitHealthy(server, ours, plain)
	wipe := func(n *e2e.Node) *e2e.Node {
		n.Kill()
		e2e.Must(t, os.RemoveAll(n.DataDir))
		return n
	}
	wipe(ours).Run().WaitLog("Synced node info")
	w.WaitHealthy(server, ours, plain)
	if ours.ID() != ours.DerivedID() || ours.Logged("is reserved") || ours.Logged("[WARN]  consul-init") {
		t.Errorf("it came back as %s, or with a complaint", ours.ID())
	}
	report, printed := wipe(plain).Check("--handover=off", "--node-id-mode=derive")
	if !e2e.HasFinding(report, "node-id", "warn", "still listed with another ID") {
		t.Errorf("no warning of the reserved name:\n%s", printed)
	}
	plain.Plain().WaitLog("is reserved by node")
}

func TestClientUnderTheNameOfADeadServerGetsAnIDOfItsOwn(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun, fromHost)
	id := servers[2].ID()
	host := servers[2].Wiped()
	host.Args = slices.DeleteFunc(host.Args, func(arg string) bool {
		return arg == "-server" || arg == "-bootstrap-expect=3"
	})
	if host.Run().WaitUp().ID() == id {
		t.Error("it has the server's ID")
	}
}
