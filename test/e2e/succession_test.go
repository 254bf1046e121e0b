//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/test/rig"
)

// With Consul's default timing, followers name a dead leader for longer than a handover takes.
const defaultRaftTiming = "-hcl=performance { raft_multiplier = 5 }"

// leaderFirst sorts the leader to the front.
func (w *world) leaderFirst(servers []*node, others ...*node) {
	w.t.Helper()
	var cluster rig.Cluster
	w.until("there is a leader", func() (err error) { cluster, err = rig.Survey(apis(slices.Concat(servers, others))...); return err })
	i := slices.IndexFunc(servers, func(n *node) bool { return n.Name == cluster.Leader })
	servers[0], servers[i] = servers[i], servers[0]
}

func (n *node) seesTheLockFreed() {
	n.w.t.Helper()
	n.w.until("the lock is freed", func() error {
		lock, _, err := n.api().KV().Get("lock", &api.QueryOptions{RequireConsistent: true})
		if lock == nil || lock.Session != "" {
			return errors.Join(errors.New("it is held"), err)
		}
		return nil
	})
}

func (n *node) wiped() *node {
	n.Kill()
	must(n.w.t, os.RemoveAll(n.data))
	return n
}

func TestLockOfAHolderThatDiesWithTheLeaderIsFreed(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		servers, holder := w.formed(asPlainConsul, defaultRaftTiming), w.client("web").plain()
		w.leaderFirst(servers, holder)
		holder.holdsThings(servers[1])
		servers[0].Kill()
		start(holder.moved())
		servers[1].seesTheLockFreed()
	})
}

// With two of three servers gone, the election cannot wait for a leader.
func TestLockOfAServerThatTheElectionNeedsIsFreed(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		servers := w.formed(asPlainConsul)
		w.leaderFirst(servers)
		servers[1].holdsThings(servers[2])
		each(servers[:2], (*node).Kill)
		next := servers[1].moved()
		w.publish(next, servers[2])
		// The survivor should win: Consul frees no lock under a leader that has only met the successor.
		each([]*node{next, servers[0]}, func(n *node) { n.args = append(slices.Clone(n.args), "-hcl=performance { raft_multiplier = 10 }") })
		start(next)
		servers[0].plain()
		servers[2].seesTheLockFreed()
	})
}

func TestWipedClientThatDiesWithTheLeaderReturnsInEveryMode(t *testing.T) {
	w := newWorld(t)
	servers, modes := w.formed(asPlainConsul, defaultRaftTiming), words("auto", "random", "derive", "off")
	var clients []*node
	for _, mode := range slices.Concat(modes, modes) {
		clients = append(clients, w.client(fmt.Sprint(mode, "-", len(clients))).plain())
	}
	w.leaderFirst(servers, clients...)
	servers[0].Kill()
	for i, n := range clients {
		if n.wiped(); i < len(modes) {
			clients[i] = n.emptied().moved()
		}
	}
	for i, n := range clients {
		n.run("--node-id-mode=" + modes[i%len(modes)])
	}
	each(clients, func(n *node) { n.logs(handedOver) })
	w.joined(slices.Concat(servers[1:], clients)...)
	w.nobodyRefused(servers[1:]...)
}

func TestNewIDAfterALeaveThatNoLeaderSaw(t *testing.T) {
	w := newWorld(t)
	servers, client := w.formed(asPlainConsul, defaultRaftTiming), w.client("web").plain()
	w.leaderFirst(servers, client)
	servers[0].Kill()
	client.Signal(syscall.SIGTERM)
	each(servers[1:], func(n *node) { n.logs("EventMemberLeave: web") })
	next := client.wiped().emptied().moved().run().logs("waiting for a leader")
	w.joined(servers[1], servers[2], next)
	w.nobodyRefused(servers[1:]...)
}

func TestAutoEncryptClientFindsTheLeaderByGossip(t *testing.T) {
	w := newWorld(t)
	s := w.secured()
	verifies := fmt.Sprintf("-hcl=ca_file = %q\nverify_outgoing = true\nverify_server_hostname = true", s.ca)
	servers := w.formed(asPlainConsul, verifies, defaultRaftTiming,
		fmt.Sprintf("-hcl=cert_file = %q\nkey_file = %q\nverify_incoming_rpc = true\nauto_encrypt { allow_tls = true }\nconnect { enabled = true }", s.cert, s.key))
	holder := w.client("web", verifies, "-hcl=auto_encrypt { tls = true }", "-retry-join="+servers[0].Addr.String()).plain()
	w.leaderFirst(servers, holder)
	holder.holdsThings(servers[1])
	servers[0].Kill()
	next := holder.moved().run().logs("waiting for a leader").logs(handedOver)
	servers[1].seesTheLockFreed()
	w.joined(servers[1], servers[2], next)
}

func TestClientThatIsCutOffBrieflyKeepsItsName(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		// Consul itself must not give it up, on a slow machine.
		const lenient = `-hcl=gossip_lan { suspicion_mult = 10 }`
		server, first := w.soleServer(lenient), w.client("web", lenient)
		start(first)
		w.healthy(server, first)
		stillHolds, second := first.holdsThings(server), w.client("web", lenient)
		must(w.t, first.Drop(rig.Filter{}))
		start(second)
		time.Sleep(2500 * time.Millisecond)
		must(w.t, first.DropNothing())
		second.logs("is reserved by node")
		stillHolds()
		if second.Logged(handedOver) || second.read("data/node-id") == first.id() {
			w.t.Error("the second took the name or the ID")
		}
	})
}

func TestNamesakesThatStartBeforeAnyServerGetTwoIDs(t *testing.T) {
	w := newWorld(t)
	first, second := w.client("web").prepare("--timeout=1s").exits(0), w.client("web").prepare("--timeout=1s").exits(0)
	server := w.soleServer()
	w.healthy(server, first.plain())
	stillHolds := first.holdsThings(server)
	second.plain().logs("is reserved by node")
	stillHolds()
}

func TestHandoverGoesPastAPeerThatStalls(t *testing.T) {
	w := newWorld(t)
	server, stalled, old := w.soleServer(), w.client("stalled").plain(), w.client("web").plain()
	w.healthy(server, stalled, old)
	old.remembers(server)
	stalled.Signal(syscall.SIGSTOP)
	w.publish(stalled)
	old.moved().prepare().exits(0).logs(handedOver)
}

func TestClientUnderTheNameOfADeadServerGetsAnIDOfItsOwn(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun, "-disable-host-node-id=false")
	id, host := servers[2].id(), servers[2].wiped()
	host.args = slices.DeleteFunc(host.args, func(arg string) bool { return arg == "-server" || arg == "-bootstrap-expect=3" })
	if host.run().up().id() == id {
		t.Error("it has the server's ID")
	}
}

func TestARefusedAgentIsNotReady(t *testing.T) {
	t.Parallel()
	for name, words := range map[string]string{"namesake": "its name belongs to the live agent", "clone": "one is a clone of the other"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			server, first := w.soleServer(), w.client("web").run()
			w.healthy(server, first)
			second := w.client("web")
			if name == "clone" {
				first.remembers(server)
				second.start("cp", "-Rp", first.data, second.data).exits(0)
				second.finds("node-id", "warn", "is a clone of the one at "+first.Addr.String())
			}
			second.plain().up()
			w.ends(1, func() *node { return second.tool(nil, "probe", probeTimeout) }, "is no member", first.Addr.String())
			w.ends(69, func() *node { return second.tool(nil, "wait", "--timeout=2s") }, "is no member")
			w.ends(78, func() *node { return second.tool(nil, "doctor") }, "name-taken", words)
			w.ends(0, func() *node { return first.tool(nil, "probe", probeTimeout) })
		})
	}
}

func TestARevivedEntryWhoseSuccessorNeverComesIsReaped(t *testing.T) {
	w := newWorld(t)
	server, old := w.soleServer(), w.client("web")
	if !oldConsul { // there a node is kept for at least 8 hours
		old.args = append(old.args, `-hcl=advertise_reconnect_timeout = "10s"`)
	}
	w.healthy(server, old.plain())
	id, next := old.id(), old.moved()
	server.lists("web", gossip.Dead)
	next.prepare().exits(0).logs(handedOver)
	if entry, err := server.entry("web"); err != nil || entry.ID() != id || entry.Tag("role") != "" {
		t.Fatalf("the entry is %+v (%v)", entry, err)
	}
	if !oldConsul {
		server.logs("EventMemberReap: web")
		w.healthy(server)
		server.logs("deregistering member: member=web")
	}
}

func TestVoterThatGossipsWithNobodyIsNotReady(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(asPlainConsul, "-hcl=autopilot { cleanup_dead_servers = false }")
	w.leaderFirst(servers)
	cutOff := servers[2]
	cutOff.Kill()
	each(servers, func(n *node) {
		for _, peer := range servers {
			if n == cutOff || peer == cutOff {
				must(t, errors.Join(n.Drop(rig.Filter{From: peer.Addr, Protocol: "tcp", Port: 8301}), n.Drop(rig.Filter{From: peer.Addr, Protocol: "udp", Port: 8301})))
			}
		}
	})
	cutOff.plain().up()
	w.until("it follows the leader", func() error {
		if leader, err := cutOff.api().Status().Leader(); leader != netip.AddrPortFrom(servers[0].Addr, 8300).String() {
			return errors.Join(errors.New("not yet"), err)
		}
		return nil
	})
	if _, err := cutOff.api().KV().Put(&api.KVPair{Key: "key"}, nil); err == nil {
		t.Fatal("a write through it succeeds")
	}
	cutOff.voterProbe(nil).exits(1, "cannot pass writes on")
}
