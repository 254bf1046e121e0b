//go:build linux

package nodeid

import (
	"os"
	"testing"

	"github.com/consul-init/consul-init/nodeid"
	"github.com/consul-init/consul-init/test/e2e"
)

func TestClonedDiskIsHealedByProof(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	original := w.Client("original.eu-central-1.compute.internal").Plain()
	w.WaitHealthy(server, original)
	cloneOf := func(name string, args ...string) *e2e.Node {
		n := w.Client(name, args...)
		n.WriteFile("data/node-id", original.ID())
		return n
	}
	all := []*e2e.Node{server, original, cloneOf("client-clone").Run(), cloneOf("server-clone", "-server").Run()}
	w.WaitJoined(all...)
	for _, clone := range all[2:] {
		clone.WaitLog("the live member original")
		if clone.ID() == original.ID() ||
			clone.ReadFile(nodeid.BackupPath(clone.DataDir, original.ID())) != original.ID() {
			t.Errorf("%s kept the ID, or lost the backup", clone.Name)
		}
	}
	w.Client("configured", "-node-id="+original.ID()).Run().Exits(78, "configured", "original", "-node-id")
	cloneOf("plain").Plain().WaitLog("conflicting node ID")
}

func TestClonedDiskIsHealedByTheRecordedName(t *testing.T) {
	w := e2e.NewWorld(t)
	image := w.Node("golden").Prepare().Exits(0)
	clone := w.Client("worker-1")
	old := image.ReadFile("data/node-id")
	e2e.Must(t, os.Rename(image.DataDir, clone.DataDir))
	w.WaitHealthy(w.SoleServer(), clone.Run().WaitLog("this disk is a clone"))
	if clone.ID() != clone.DerivedID() || clone.ReadFile(nodeid.BackupPath(clone.DataDir, old)) != old {
		t.Errorf("the clone runs as %s", clone.ID())
	}
}

func TestClonedServerWithRaftStateIsRefused(t *testing.T) {
	w := e2e.NewWorld(t)
	original := w.SoleServer()
	original.Stop()
	clone := w.Client("clone", "-server")
	e2e.Must(t, os.CopyFS(clone.DataDir, os.DirFS(original.DataDir)))
	w.WaitHealthy(original.Plain())
	clone.Run().Exits(78, "clone", "server-0", "raft state")
	if clone.ReadFile("data/node-id") != original.ID() {
		t.Error("the ID was changed")
	}
	clone.Plain().WaitLog("conflicting node ID")
}

func TestDeadHolderOfTheIDIsOnlyAWarning(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	former := w.Client("old-name").Plain()
	w.WaitHealthy(server, former)
	id := former.ID()
	former.Kill()
	former.Args = append(former.Args, "-node=new-name")
	former.Run().WaitLog("does not answer").WaitUp()
	if former.ID() != id {
		t.Error("the ID was changed without proof")
	}
}

func TestRenamedClientIsNotCalledAClone(t *testing.T) {
	n := e2e.NewWorld(t).Node("host", "-node=before")
	n.Prepare().Exits(0)
	n.Args = append(n.Args, "-node=after")
	n.Finds("node-id", "warn", "renamed or this disk is a clone", "consul force-leave -prune before")
}

// The members come from gossip, so neither ACLs, nor TLS, nor HTTP on loopback hide them.
func TestAskingASecuredCluster(t *testing.T) {
	w := e2e.NewWorld(t)
	s := w.Secured()
	server := s.Server()
	for _, args := range [][]string{s.Args(e2e.ManagementToken), s.Args(""), s.Args(e2e.SomeID), nil, w.Secured().
		Args(e2e.ManagementToken)} {
		clone := w.Client("clone", args...)
		clone.WriteFile("data/node-id", server.ReadFile("data/node-id"))
		clone.Finds("node-id", "warn", "the live member server-0")
	}
}

func TestCloneIsFoundWithHTTPOnLoopback(t *testing.T) {
	w := e2e.NewWorld(t)
	peer := w.Node("peer", "-client=127.0.0.1", "-node-id="+e2e.SomeID).Plain().WaitUp()
	w.Publish(peer)
	clone := w.Client("clone")
	clone.WriteFile("data/node-id", e2e.SomeID)
	clone.Finds("node-id", "warn", "the live member peer")
}
