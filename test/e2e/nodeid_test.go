//go:build linux

package e2e

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/nodeid"
)

const (
	someID = "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812"
)

// derivedID is what auto mode gives a client called worker-1 on n.
func (n *node) derivedID() string {
	return nodeid.Agent{Name: "worker-1", Addr: netip.AddrPortFrom(n.Addr, 8301), BootID: strings.TrimSpace(n.read("/proc/sys/kernel/random/boot_id"))}.Derived()
}

func TestSharedBootID(t *testing.T) {
	w := newWorld(t)
	const fromHost = "-disable-host-node-id=false"
	server := w.soleServer(fromHost)
	plain := w.client("plain", fromHost).plain().logs("conflicting node ID")
	plain.Kill()

	first, second := w.client("worker-1", fromHost).run(), w.client("worker-2", fromHost).run()
	w.healthy(server, first, second)
	if first.id() != first.derivedID() || second.id() == first.id() || second.id() == server.id() {
		t.Errorf("the IDs are %s, %s and %s", server.id(), first.id(), second.id())
	}
}

func TestWipedClientComesBackAsTheSameNode(t *testing.T) {
	w := newWorld(t)
	server, ours, plain := w.soleServer(), w.client("worker-1").run(), w.client("plain").plain()
	w.healthy(server, ours, plain)
	wipe := func(n *node) *node {
		n.Kill()
		must(t, os.RemoveAll(n.data))
		return n
	}
	wipe(ours).run().logs("Synced node info")
	w.healthy(server, ours, plain)
	if ours.id() != ours.derivedID() || ours.Logged("is reserved") || ours.Logged("[WARN]  consul-init") {
		t.Errorf("it came back as %s, or with a complaint", ours.id())
	}
	if report, printed := wipe(plain).check("--handover=off", "--node-id-mode=derive"); !has(report, "node-id", "warn", "still listed with another ID") {
		t.Errorf("no warning of the reserved name:\n%s", printed)
	}
	plain.plain().logs("is reserved by node")
}

// Plain Consul comes back under the host's ID, so a start with no handover would be worse.
func TestWipedClientThatHadTheHostsIDFreesItsNameThoughDNSMisleads(t *testing.T) {
	w := newWorld(t)
	server, client := w.soleServer(), w.client("worker-1", "-disable-host-node-id=false").plain()
	w.healthy(server, client)
	w.publish(w.bare("vacant"))
	client.Kill()
	must(t, os.RemoveAll(client.data))
	client.run().logs("config written")
	w.publish(server)
	w.healthy(server, client)
}

func TestClonedDiskIsHealedByProof(t *testing.T) {
	w := newWorld(t)
	server, original := w.soleServer(), w.client("original.eu-central-1.compute.internal").plain()
	w.healthy(server, original)
	cloneOf := func(name string, args ...string) *node {
		n := w.client(name, args...)
		n.write("data/node-id", original.id())
		return n
	}
	all := []*node{server, original, cloneOf("client-clone").run(), cloneOf("server-clone", "-server").run()}
	w.joined(all...)
	for _, clone := range all[2:] {
		clone.logs("the live member original")
		if clone.id() == original.id() || clone.read(nodeid.BackupPath(clone.data, original.id())) != original.id() {
			t.Errorf("%s kept the ID, or lost the backup", clone.Name)
		}
	}
	w.client("configured", "-node-id="+original.id()).run().exits(78, "configured", "original", "-node-id")
	cloneOf("plain").plain().logs("conflicting node ID")
}

func TestClonedDiskIsHealedByTheRecordedName(t *testing.T) {
	w := newWorld(t)
	image, clone := w.node("golden").prepare().exits(0), w.client("worker-1")
	old := image.read("data/node-id")
	must(t, os.Rename(image.data, clone.data))
	w.healthy(w.soleServer(), clone.run().logs("this disk is a clone"))
	if clone.id() != clone.derivedID() || clone.read(nodeid.BackupPath(clone.data, old)) != old {
		t.Errorf("the clone runs as %s", clone.id())
	}
}

func TestClonedServerWithRaftStateIsRefused(t *testing.T) {
	w := newWorld(t)
	original := w.soleServer()
	original.stop()
	clone := w.client("clone", "-server")
	must(t, os.CopyFS(clone.data, os.DirFS(original.data)))
	w.healthy(original.plain())
	clone.run().exits(78, "clone", "server-0", "raft state")
	if clone.read("data/node-id") != original.id() {
		t.Error("the ID was changed")
	}
	clone.plain().logs("conflicting node ID")
}

func TestDeadHolderOfTheIDIsOnlyAWarning(t *testing.T) {
	w := newWorld(t)
	server, former := w.soleServer(), w.client("old-name").plain()
	w.healthy(server, former)
	id := former.id()
	former.Kill()
	former.args = append(former.args, "-node=new-name")
	former.run().logs("does not answer").up()
	if former.id() != id {
		t.Error("the ID was changed without proof")
	}
}

func TestNameAliveElsewhereIsAWarning(t *testing.T) {
	w := newWorld(t)
	w.healthy(w.soleServer(), w.client("worker-1").run())
	twin := w.client("worker-1")
	twin.finds("node-id", "warn", "alive at another address")
	twin.plain().up()
}

func TestServerWithRaftStateAndNoIDFile(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	server.stop()
	server.write("data/node-id", "junk")
	server.finds("node-id", "fail", "not safe")
	must(t, os.Remove(server.path("data/node-id")))
	server.prepare().exits(0).logs("raft state but no node-id file")
	if _, err := os.Stat(server.path("data/node-id")); err == nil {
		t.Error("an ID was written")
	}
	server.plain().up()
}
