//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/test/rig"
)

func (w *world) formed(start func(*node), args ...string) []*node {
	w.t.Helper()
	servers := w.servers(args...)
	w.publish(servers...)
	each(servers, start)
	w.healthy(servers...)
	return servers
}

func underRun(n *node)      { n.run() }
func asPlainConsul(n *node) { n.plain() }

// remembers waits until the serf snapshot on disk lists peer.
func (n *node) remembers(peer *node) {
	n.w.t.Helper()
	n.w.until("the snapshot lists "+peer.Name, func() error {
		if slices.Contains(datadir.ReadMemory(machine.Local().Disk, n.data, n.Name, false).Peers, netip.AddrPortFrom(peer.Addr, 8301)) {
			return nil
		}
		// Serf flushes its snapshot only when something happens.
		_, _, err := peer.api().Event().Fire(&api.UserEvent{Name: "flush"}, nil)
		return errors.Join(errors.New("not yet"), err)
	})
}

func TestServersWithRaftStateStartWithoutDNS(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun)
	servers[0].remembers(servers[1])
	w.publish()
	servers[0].Kill()
	servers[0].run().logs(answered)
	w.healthy(servers...)

	each(servers[1:], func(n *node) { n.remembers(servers[0]) })
	each(servers, (*node).Kill)
	// The long timeout is meant for new servers, and does not hold these back.
	servers[0].run("--timeout=10m").logs("starting all the same").up()
	each(servers[1:], underRun)
	w.healthy(servers...)
}

func TestRaftDBAloneIsNotRaftState(t *testing.T) {
	w := newWorld(t)
	n := w.servers()[0].plain().up()
	n.stop()
	if _, err := os.Stat(n.path("data/raft/raft.db")); err != nil {
		t.Fatal(err)
	}
	n.run("--timeout=1s").exits(69)
}

func TestWholeClusterRestartsOnNewAddresses(t *testing.T) {
	w := newWorld(t)
	old := w.formed(underRun)
	_, err := old[0].api().KV().Put(&api.KVPair{Key: "kept", Value: []byte("yes")}, nil)
	must(t, err)
	each(old, (*node).Kill)
	moved := w.servers()
	for i, n := range moved {
		must(t, os.Rename(old[i].data, n.data))
	}
	w.publish()
	each(moved, func(n *node) { n.run().logs("NXDOMAIN") })
	w.publish(moved...)
	w.healthy(moved...)
	if pair, _, err := moved[2].api().KV().Get("kept", nil); err != nil || pair == nil {
		t.Fatalf("the data is gone (%v)", err)
	}
}

func TestRollingOnAndOffKeepsQuorumAndIDs(t *testing.T) {
	w := newWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	servers := w.formed(asPlainConsul, key, "-retry-interval=1s")
	all := append(slices.Clone(servers), w.client("worker-1", key).plain())
	w.healthy(all...)
	for round, restart := range []func(*node){underRun, asPlainConsul} {
		for i, n := range all {
			before := n.id()
			n.stop()
			n.drawsNoWarning()
			w.until("the others take a write", func() error {
				_, err := servers[(i+1)%3].api().KV().Put(&api.KVPair{Key: fmt.Sprint(round, i)}, nil)
				return err
			})
			restart(n)
			w.healthy(all...)
			if after := n.id(); after != before {
				t.Fatalf("%s went from ID %s to %s", n.Name, before, after)
			}
			if round == 0 && i < 3 {
				n.logs("gossip-key: peer")
			}
		}
	}
}

func TestReplacementServerStartsOnceAPeerHasALeader(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun)
	servers[2].Kill()
	// A ClusterIP gives one address, where a new server would want two.
	w.publish(servers[0])
	replacement := w.client("server-3", "-server", "-bootstrap-expect=3").run().logs(answered)
	w.healthy(servers[0], servers[1], replacement)
	// An explicit count is never relaxed.
	w.client("server-4", "-server", "-bootstrap-expect=3").run("--min-peers=2", "--timeout=3s", "--on-timeout=fail").exits(69)
}

func TestClientThatRemembersPeersDoesNotWait(t *testing.T) {
	w := newWorld(t)
	server, client := w.soleServer(), w.client("worker-1").run()
	w.healthy(server, client)
	client.remembers(server)
	client.Kill()
	w.publish()
	w.healthy(server, client.run().up())
	if client.Logged("waiting for peers") {
		t.Error("it waited")
	}
}
