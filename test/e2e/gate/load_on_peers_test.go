//go:build linux

package gate

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// swallow accepts connections on port, answers none, and counts them.
func swallow(n *e2e.Node, port int) *atomic.Int64 {
	listener := n.Listen(port)
	count := new(atomic.Int64)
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
	w := e2e.NewWorld(t)
	var peers []*e2e.Node
	var serf, web []*atomic.Int64
	for i := range 5 {
		peer := w.Bare(fmt.Sprint("peer-", i))
		peers = append(peers, peer)
		serf = append(serf, swallow(peer, 8301))
		web = append(web, swallow(peer, 8500))
	}
	w.Publish(peers...)
	report := w.Client("worker-1", "-encrypt="+rig.NewKey(32)).DrawsNoWarning()
	if !e2e.HasFinding(report, "gossip-key", "skip", "could not check") ||
		!e2e.HasFinding(report, "node-id", "skip", "could not check") {
		t.Errorf("want could not check twice: %v", report.Findings)
	}
	var asked, overHTTP int64
	for i := range peers {
		asked += serf[i].Load()
		overHTTP += web[i].Load()
	}
	// A peer that is slow to connect may be overtaken by one more.
	if asked < 1 || asked > 3 || overHTTP > 0 {
		t.Errorf("%d peers were asked, and %d over HTTP", asked, overHTTP)
	}
}

// What a real agent logs at debug level, before the asker's address.
const question = "Stream connection from="

func timesAsked(n *e2e.Node, by *e2e.Node) int {
	return strings.Count(n.Output(), question+by.Addr.String()+":")
}

func TestManyClientsEachAskOnePeer(t *testing.T) {
	w := e2e.NewWorld(t)
	w.ConsulInit = e2e.Tools.Release
	servers := w.Formed(e2e.AsPlainConsul, "-log-level=debug")
	const clients = 250
	host := w.Client("worker")
	for i := range clients {
		host.Args = append(host.Args[:4:4], fmt.Sprint("-node=worker-", i))
		host.Prepare("--streak=1", "--node-id-mode=off").Exits(0)
	}
	var asked [3]int
	for i, server := range servers {
		asked[i] = timesAsked(server, host)
	}
	total := asked[0] + asked[1] + asked[2]
	// On a busy machine a few first questions time out, and a second peer is asked.
	if total < clients*9/10 || total > clients*11/10 || slices.Min(asked[:]) < clients/10 {
		t.Errorf("%d clients asked %v times", clients, asked)
	}
}

func TestManyClientsAtOnceSpareRealServers(t *testing.T) {
	w := e2e.NewWorldAlone(t)
	w.ConsulInit = e2e.Tools.Release
	key := "-encrypt=" + rig.NewKey(32)
	servers := w.Formed(e2e.AsPlainConsul, key, "-log-level=debug")

	// The name is withheld until every client runs, so that they all ask together.
	w.Publish()
	const clients = 250
	host := w.Bare("worker")
	var crowd []*rig.Process
	for i := range clients {
		name := fmt.Sprint("worker-", i)
		host.Args = []string{
			key, "-retry-join=" + e2e.Service, "-node=" + name, "-data-dir=" + filepath.Join(host.DataDir, name),
		}
		crowd = append(crowd, host.Spawn(host.Command(host.Wrapped("prepare", "--skip=address", "--timeout=80s")...)))
	}
	w.Publish(servers...)
	for _, client := range crowd {
		code := w.ExitCode(client)
		opened := client.Logged("peers are steady") || client.Logged(e2e.PeerAnswered)
		if code != 0 || !opened {
			t.Fatalf("a client did not pass its gate:\n%s", client.Output())
		}
	}

	asked := 0
	for _, server := range servers {
		asked += timesAsked(server, host)
	}
	t.Logf("the servers were asked %d times", asked)
	if asked == 0 || asked > 2*clients {
		t.Errorf("want at most two questions from each of %d clients", clients)
	}
	w.WaitHealthy(servers...)
}

// slowGate runs prepare with a gate that finds first, stays shut until what
// first said is old, and then finds last.
func slowGate(n *e2e.Node, first, last *e2e.Node) *e2e.Node {
	n.World.Publish(first)
	n.Prepare("--streak=30", "--interval=100ms", "--timeout=80s").WaitLog("peers resolve")
	n.World.Publish()
	const nameIsGoneFor = 2500 * time.Millisecond
	time.Sleep(nameIsGoneFor)
	n.World.Publish(last)
	return n
}

func TestWhenAClientAsksAgainAfterASlowGate(t *testing.T) {
	t.Parallel()
	key := "-encrypt=" + rig.NewKey(32)
	otherKey := "-encrypt=" + rig.NewKey(32)
	t.Run("not after a good answer", func(t *testing.T) {
		w := e2e.NewWorld(t)
		server := w.SoleServer(key, "-log-level=debug")
		client := slowGate(w.Client("worker-1", key), server, server).Exits(0)
		if asked := timesAsked(server.WaitLog(question+client.Addr.String()), client); asked != 1 {
			t.Errorf("it asked %d times", asked)
		}
	})
	t.Run("if no peer was up", func(t *testing.T) {
		w := e2e.NewWorld(t)
		slowGate(w.Client("worker-1", key), w.Bare("down"), w.SoleServer(otherKey)).Exits(78, "rejects the key")
	})
	t.Run("before it stops over its key", func(t *testing.T) {
		w := e2e.NewWorld(t)
		slowGate(w.Client("worker-1", key), w.SoleServer(otherKey), w.SoleServer(key)).Exits(0)
	})
	t.Run("before it gives up its ID", func(t *testing.T) {
		w := e2e.NewWorld(t)
		client := w.Client("worker-1")
		client.WriteFile("data/node-id", e2e.SomeID)
		slowGate(client, w.SoleServer("-node-id="+e2e.SomeID), w.SoleServer()).Exits(0)
		if id := client.ReadFile("data/node-id"); id != e2e.SomeID {
			t.Errorf("the ID is now %s", id)
		}
	})
}
