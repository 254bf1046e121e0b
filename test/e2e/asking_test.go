//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func (n *node) listen(port int) net.Listener {
	n.w.t.Helper()
	var listener net.Listener
	must(n.w.t, n.Do(func() (err error) {
		listener, err = net.Listen("tcp", fmt.Sprint(":", port))
		return err
	}))
	n.w.t.Cleanup(func() { listener.Close() })
	return listener
}

// swallow accepts connections on port, answers none, and counts them.
func (n *node) swallow(port int) *atomic.Int64 {
	listener, count := n.listen(port), new(atomic.Int64)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			count.Add(1)
			go func() {
				_, _ = io.Copy(io.Discard, conn)
				conn.Close()
			}()
		}
	}()
	return count
}

func TestSilentPeersAreCouldNotCheck(t *testing.T) {
	w := newWorld(t)
	var peers []*node
	var serf, web []*atomic.Int64
	for i := range 5 {
		peer := w.bare(fmt.Sprint("peer-", i))
		peers, serf, web = append(peers, peer), append(serf, peer.swallow(8301)), append(web, peer.swallow(8500))
	}
	w.publish(peers...)
	report := w.client("worker-1", "-encrypt="+rig.NewKey(32)).drawsNoWarning()
	if !has(report, "gossip-key", "skip", "could not check") || !has(report, "node-id", "skip", "could not check") {
		t.Errorf("want could not check twice: %v", report.Findings)
	}
	var asked, overHTTP int64
	for i := range peers {
		asked, overHTTP = asked+serf[i].Load(), overHTTP+web[i].Load()
	}
	// A peer that is slow to connect may be overtaken by one more.
	if asked < 1 || asked > 3 || overHTTP > 0 {
		t.Errorf("%d peers were asked, and %d over HTTP", asked, overHTTP)
	}
}

func TestManyClientsEachAskOnePeer(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(asPlainConsul, "-log-level=debug")
	const clients = 250
	host := w.client("worker")
	for i := range clients {
		host.args = append(host.args[:4:4], fmt.Sprint("-node=worker-", i))
		host.prepare("--streak=1", "--node-id-mode=off").exits(0)
	}
	var asked [3]int
	for i, server := range servers {
		asked[i] = server.timesAsked(host)
	}
	total := asked[0] + asked[1] + asked[2]
	// On a busy machine a few first questions time out, and a second peer is asked.
	if total < clients*9/10 || total > clients*11/10 || slices.Min(asked[:]) < clients/10 {
		t.Errorf("%d clients asked %v times", clients, asked)
	}
}

// What a real agent logs at debug level, before the asker's address.
const question = "Stream connection from="

func (n *node) timesAsked(by *node) int {
	return strings.Count(n.Output(), question+by.Addr.String()+":")
}

func TestManyClientsAtOnceSpareRealServers(t *testing.T) {
	w := newWorldAlone(t)
	key := "-encrypt=" + rig.NewKey(32)
	servers := w.formed(asPlainConsul, key, "-log-level=debug")

	// The name is withheld until every client runs, so that they all ask together.
	w.publish()
	const clients = 250
	host := w.bare("worker")
	var crowd []*rig.Process
	for i := range clients {
		name := fmt.Sprint("worker-", i)
		host.args = []string{key, "-retry-join=" + service, "-node=" + name, "-data-dir=" + filepath.Join(host.data, name)}
		crowd = append(crowd, host.spawn(host.command(host.wrapped("prepare", "--skip=address", "--timeout=80s")...)))
	}
	w.publish(servers...)
	for _, client := range crowd {
		if w.exitCode(client) != 0 || !client.Logged("peers are steady") && !client.Logged(answered) {
			t.Fatalf("a client did not pass its gate:\n%s", client.Output())
		}
	}

	asked := 0
	for _, server := range servers {
		asked += server.timesAsked(host)
	}
	t.Logf("the servers were asked %d times", asked)
	if asked == 0 || asked > 2*clients {
		t.Errorf("want at most two questions from each of %d clients", clients)
	}
	w.healthy(servers...)
}

// slowGate runs prepare with a gate that finds first, stays shut until what
// first said is old, and then finds last.
func (n *node) slowGate(first, last *node) *node {
	n.w.publish(first)
	n.prepare("--streak=30", "--interval=100ms", "--timeout=80s").logs("peers resolve")
	n.w.publish()
	time.Sleep(2500 * time.Millisecond)
	n.w.publish(last)
	return n
}

func TestWhenAClientAsksAgainAfterASlowGate(t *testing.T) {
	t.Parallel()
	key, otherKey := "-encrypt="+rig.NewKey(32), "-encrypt="+rig.NewKey(32)
	t.Run("not after a good answer", func(t *testing.T) {
		w := newWorld(t)
		server := w.soleServer(key, "-log-level=debug")
		client := w.client("worker-1", key).slowGate(server, server).exits(0)
		if asked := server.logs(question + client.Addr.String()).timesAsked(client); asked != 1 {
			t.Errorf("it asked %d times", asked)
		}
	})
	t.Run("if no peer was up", func(t *testing.T) {
		w := newWorld(t)
		w.client("worker-1", key).slowGate(w.bare("down"), w.soleServer(otherKey)).exits(78, "rejects the key")
	})
	t.Run("before it stops over its key", func(t *testing.T) {
		w := newWorld(t)
		w.client("worker-1", key).slowGate(w.soleServer(otherKey), w.soleServer(key)).exits(0)
	})
	t.Run("before it gives up its ID", func(t *testing.T) {
		w := newWorld(t)
		client := w.client("worker-1")
		client.write("data/node-id", someID)
		client.slowGate(w.soleServer("-node-id="+someID), w.soleServer()).exits(0)
		if id := client.read("data/node-id"); id != someID {
			t.Errorf("the ID is now %s", id)
		}
	})
}

// The members come from gossip, so neither ACLs, nor TLS, nor HTTP on loopback hide them.
func TestAskingASecuredCluster(t *testing.T) {
	w := newWorld(t)
	s := w.secured()
	server := s.server()
	for _, args := range [][]string{s.args(managementToken), s.args(""), s.args(someID), nil, w.secured().args(managementToken)} {
		clone := w.client("clone", args...)
		clone.write("data/node-id", server.read("data/node-id"))
		clone.finds("node-id", "warn", "the live member server-0")
	}
}

func TestCloneIsFoundWithHTTPOnLoopback(t *testing.T) {
	w := newWorld(t)
	peer := w.node("peer", "-client=127.0.0.1", "-node-id="+someID).plain().up()
	w.publish(peer)
	clone := w.client("clone")
	clone.write("data/node-id", someID)
	clone.finds("node-id", "warn", "the live member peer")
}
