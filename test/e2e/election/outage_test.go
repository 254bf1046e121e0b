//go:build linux

package election

import (
	"fmt"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
)

const (
	heldLine  = "an empty disk must not decide an election"
	lastWrite = "last-write"
)

// outage is three stopped servers with fixed addresses. older has missed the last write, and empty has lost its disk.
// So that write is only on the disk of newest.
type outage struct {
	*e2e.World
	older, empty, newest *e2e.Node
}

// joinByAddress gives servers literal join entries, with which no wait for DNS hides a race.
func joinByAddress(servers ...*e2e.Node) {
	for _, n := range servers {
		for _, peer := range servers {
			n.Args = append(n.Args, "-retry-join="+peer.Addr.String())
		}
	}
}

func newServers(w *e2e.World, prefix string, args ...string) []*e2e.Node {
	var servers []*e2e.Node
	for i := range 3 {
		n := w.Node(fmt.Sprint(prefix, i), "-server", "-bootstrap-expect=3", "-retry-interval=1s")
		// A slow test machine must not give autopilot the time to remove the voter that misses the write.
		n.Args = append(n.Args, "-hcl=autopilot { cleanup_dead_servers = false }")
		n.Args = append(n.Args, args...)
		servers = append(servers, n)
	}
	return servers
}

func newOutage(w *e2e.World, args ...string) outage {
	w.T.Helper()
	servers := newServers(w, "server-", args...)
	joinByAddress(servers...)
	return breakDown(w, servers)
}

// breakDown makes any changes after the last write.
func breakDown(w *e2e.World, servers []*e2e.Node, changes ...func(*outage)) outage {
	w.T.Helper()
	for _, n := range servers {
		n.Run()
	}
	w.WaitHealthy(servers...)
	w.LeaderFirst(servers)
	o := outage{World: w, newest: servers[0], empty: servers[1], older: servers[2]}
	o.older.Kill()
	o.newest.Stores(lastWrite)
	for _, change := range changes {
		change(&o)
	}
	o.newest.Kill()
	o.empty.Wiped()
	return o
}

// hasLastWrite waits for a leader, and asks it.
func hasLastWrite(n *e2e.Node) bool {
	n.T.Helper()
	var pair *api.KVPair
	n.World.Until(n.Name+" serves a consistent read", func() error {
		var err error
		pair, _, err = n.API().KV().Get(lastWrite, &api.QueryOptions{RequireConsistent: true})
		return err
	})
	return pair != nil
}

// assertHealsWithTheWrite is for servers that have all been told to start.
func (o outage) assertHealsWithTheWrite() {
	o.T.Helper()
	for _, n := range []*e2e.Node{o.newest, o.older, o.empty} {
		n.WaitUp()
	}
	if !hasLastWrite(o.older) {
		o.T.Fatal("the acknowledged write is lost")
	}
}

// assertHeld waits until the server says whom it waits for, and checks that Consul does not run.
func assertHeld(n, awaited *e2e.Node) {
	n.T.Helper()
	n.WaitLog(heldLine).WaitLog(awaited.Addr.String() + ":8300")
	if _, err := n.API().Status().Leader(); err == nil || !n.Running() {
		n.T.Fatalf("%s is not held", n.Name)
	}
}
