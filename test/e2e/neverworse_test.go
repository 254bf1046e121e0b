//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/miekg/dns"

	"github.com/consul-init/consul-init/nodeid"
	"github.com/consul-init/consul-init/test/rig"
)

// bothWays plays one set-up with plain Consul and behind run. It must come out right in both.
func bothWays(t *testing.T, play func(w *world, start func(*node))) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) { play(newWorld(t), asPlainConsul) })
	t.Run("run", func(t *testing.T) { play(newWorld(t), underRun) })
}

// holdsThings gives the agent a service, and a lock that ends with its serf check.
// The function that it returns fails if either has been lost, even for a moment.
func (n *node) holdsThings(server *node) (stillHolds func()) {
	w := n.w
	w.t.Helper()
	must(w.t, n.api().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: "shop", Port: 80}))
	registered := func() (uint64, error) {
		services, _, err := server.api().Catalog().Service("shop", "", nil)
		if len(services) != 1 || services[0].Address != n.Addr.String() {
			return 0, errors.Join(fmt.Errorf("the catalog has %d of the service", len(services)), err)
		}
		return services[0].CreateIndex, nil
	}
	var since uint64
	var session string
	w.until("the service is registered and the lock held", func() (err error) {
		if since, err = registered(); err != nil {
			return err
		}
		if session, _, err = server.api().Session().Create(&api.SessionEntry{Node: n.Name}, nil); err != nil {
			return err
		}
		_, _, err = server.api().KV().Acquire(&api.KVPair{Key: "lock", Session: session}, nil)
		return err
	})
	return func() {
		w.t.Helper()
		w.until(n.Name+" still has its service and its lock", func() error {
			now, err := registered()
			lock, _, lockErr := server.api().KV().Get("lock", nil)
			if err := errors.Join(err, lockErr); err != nil {
				return err
			}
			if now != since || lock == nil || lock.Session != session {
				w.t.Fatalf("%s lost its service (index %d, then %d) or its lock (%v)", n.Name, since, now, lock)
			}
			return nil
		})
	}
}

func TestSecondAgentOfOneNameHarmsNobody(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		server, first := w.soleServer(), w.client("web")
		start(first)
		w.healthy(server, first)
		stillHolds := first.holdsThings(server)
		second := w.client("web")
		start(second)
		second.logs("is reserved by node")
		stillHolds()
		if second.Logged("consul-init:") && !second.Logged("the name web is taken") {
			w.t.Error("the second does not warn")
		}
	})
}

func TestLiveNamesakesIDIsNeverUsed(t *testing.T) {
	w := newWorld(t)
	server, first := w.soleServer(), w.client("web").run()
	w.healthy(server, first)
	clone := w.client("web")
	clone.write("data/node-id", first.id())
	for _, n := range []*node{clone.prepare(), w.client("WEB").prepare("--node-id-mode=derive"), w.client("web", "-server").prepare("--node-id-mode=derive")} {
		if n.exits(0).logs("is taken").read("data/node-id") == first.id() {
			t.Errorf("%v has the live namesake's ID", n.args)
		}
	}
	if clone.read(nodeid.BackupPath(clone.data, first.id())) != first.id() {
		t.Error("the stored ID has no backup")
	}
}

func TestClientThatSawNoMemberTakesNobodysID(t *testing.T) {
	w := newWorld(t)
	server, first := w.soleServer(), w.client("web").run()
	w.healthy(server, first)
	stillHolds := first.holdsThings(server)
	w.publish()
	second := w.client("web").run().up()
	w.publish(server)
	second.logs("is reserved by node")
	stillHolds()
}

func TestStaleAddressIsNotKept(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		stranger := w.node("stranger", "-server", "-bootstrap")
		w.publish(stranger, w.bare("dead"))
		ours := w.client("server-0", "-server", "-bootstrap-expect=3", "-retry-interval=1s")
		start(ours)
		ours.logs("Join cluster failed")
		w.publish()
		ours.logs("Failed to resolve")
		w.healthy(stranger.plain())
		time.Sleep(3 * time.Second)
		if members, err := stranger.api().Agent().Members(false); err != nil || len(members) != 1 {
			w.t.Errorf("the other cluster has %d members (%v)", len(members), err)
		}
	})
}

func TestClientOutlastsTheGateOfTheServerThatItJoinsOnce(t *testing.T) {
	w := newWorld(t)
	seed := w.client("server-0", "-server", "-bootstrap")
	client := w.node("worker-1", "-join="+seed.Addr.String())
	client.plain().exits(1)
	client.run().logs("waiting for a peer to answer")
	w.healthy(seed.plain(), client)
}

func TestServerThatTheOthersJoinOnceDoesNotWait(t *testing.T) {
	w := newWorld(t)
	seed := w.client("server-0", "-server", "-bootstrap-expect=3")
	seed.args = append(seed.args, "-join="+seed.Addr.String())
	if seed.run().up().Logged("waiting for peers") {
		t.Error("it waited")
	}
	// Only the follow-up can bring in servers that join nobody.
	others := []*node{w.node("server-1", "-server", "-bootstrap-expect=3").plain(), w.node("server-2", "-server", "-bootstrap-expect=3").plain()}
	w.publish(seed)
	seed.logs("Join cluster completed")
	w.publish(others...)
	w.healthy(append(others, seed)...)
}

func TestClientWhoseNameAnswersOnlyOnce(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		server := w.soleServer()
		var given atomic.Bool
		w.DNS.Serve(func(q rig.Query) rig.Reply {
			reply := listing(server)(q)
			if q.Type == dns.TypeA && len(reply.Addrs) > 0 && !given.Swap(true) {
				return reply
			}
			return listing()(q)
		})
		client := w.client("worker-1")
		start(client)
		w.healthy(server, client)
		if client.Logged("consul-init:") && !client.Logged(answered) {
			w.t.Error("it sat the wait out")
		}
	})
}

func TestLastNewServerBehindFlappingDNSStartsOnceAPeerAnswers(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	w.publish(servers...)
	each(servers[:2], func(n *node) { n.plain().up() })
	var answers atomic.Int32
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if q.From == servers[2].Addr && q.Type == dns.TypeA && answers.Add(1)%4 == 0 {
			return listing()(q)
		}
		return listing(servers...)(q)
	})
	servers[2].run().logs("streak broken").logs(answered)
	w.healthy(servers...)
}

func TestPeerOfAnotherDatacenterIsNoPeer(t *testing.T) {
	w := newWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	server, theirs := w.soleServer(key, "-datacenter=dc2"), w.client("web", key, "-datacenter=dc2").plain()
	w.healthy(server, theirs)
	id := theirs.id()
	theirs.Kill()
	ours := w.client("web", key, "-server")
	report, printed := ours.check()
	if len(report.Config.RetryJoin) > 0 || strings.Contains(printed, "handover") || strings.Contains(printed, id) {
		t.Errorf("it makes use of the other datacenter:\n%s", printed)
	}
}

func TestVoterRestartsOnAFullDisk(t *testing.T) {
	key := rig.NewKey(32)
	play := func(t *testing.T, again func(*node)) {
		w := newWorld(t)
		servers := w.servers("-encrypt=" + key)
		voter := servers[0]
		voter.mount("data", 0, "size=64m")
		w.publish(servers...)
		each(servers, underRun)
		w.healthy(servers...)
		voter.Kill()
		voter.beside().start("sh", "-c", "cat /dev/zero > data/filler").exits(1)
		w.publish(append(servers, w.bare("one-more"))...)
		again(voter)
		w.healthy(servers...)
	}
	t.Parallel()
	t.Run("plain", func(t *testing.T) { play(t, asPlainConsul) })
	t.Run("run", func(t *testing.T) { play(t, func(n *node) { n.run().logs("no space left") }) })
	t.Run("disabled, with a key file", func(t *testing.T) {
		play(t, func(n *node) { n.run("--disable", "--gossip-key-file="+n.write("key", key)).logs("no space left") })
	})
}

func TestSeedBesideANameThatDoesNotExist(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		servers := w.servers("-retry-join=seed2", "-retry-interval=1s")
		w.publish(servers[0])
		each(servers, start)
		w.healthy(servers...)
	})
}

func TestSeedWhoseOwnNameIsRetired(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		seed := w.node("seed", "-server", "-bootstrap-expect=3", "-retry-join=retired")
		servers := w.servers("-retry-interval=1s")
		servers[0] = seed
		w.publish(seed)
		each(servers, start)
		w.healthy(servers...)
	})
}

func TestPodsThatStartInOrder(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		var servers []*node
		records := map[string][]netip.Addr{}
		for i := range 3 {
			n := w.node(fmt.Sprint("server-", i), "-server", "-bootstrap-expect=3", "-retry-join=pod-0", "-retry-join=pod-1", "-retry-join=pod-2")
			records = maps.Clone(records)
			records[fmt.Sprint("pod-", i, rig.Domain)] = []netip.Addr{n.Addr}
			w.DNS.Serve(rig.Names(records))
			start(n)
			servers = append(servers, n.up())
		}
		w.healthy(servers...)
	})
}

func TestWorkingJoinBesideARetiredName(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		server := w.soleServer()
		args := []string{"-join=" + server.Addr.String(), "-retry-join=retired"}
		all := []*node{w.node("worker-1", args...), w.node("server-1", append(args, "-server", "-bootstrap-expect=3")...)}
		each(all, start)
		w.joined(append(all, server)...)
	})
}

func TestServerBehindAWildcard(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		server, second := w.soleServer(), w.client("server-1", "-server")
		w.DNS.Serve(func(rig.Query) rig.Reply { return rig.Reply{Addrs: []netip.Addr{server.Addr}} })
		start(second)
		w.joined(server, second)
	})
}

func TestRaftMovedAwayWhileDNSIsDown(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		servers := w.formed(start)
		servers[0].remembers(servers[1])
		servers[0].Kill()
		must(w.t, os.RemoveAll(servers[0].path("data/raft")))
		w.DNS.Serve(rig.Failing)
		start(servers[0])
		servers[0].logs("Re-joined to previously known node")
	})
}

func TestWipedClientWithAnIDFromItsHostReturns(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		server, client := w.soleServer(), w.client("worker-1", "-disable-host-node-id=false").plain()
		w.healthy(server, client)
		client.Kill()
		must(w.t, os.RemoveAll(client.data))
		start(client)
		w.healthy(server, client.logs("Synced node info"))
	})
}

func TestNamePointsAtAStrangerForAWhile(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		key := "-encrypt=" + rig.NewKey(32)
		server, stranger := w.soleServer(key), w.soleServer("-encrypt="+rig.NewKey(32))
		client := w.client("worker-1", key, "-retry-interval=1s")
		start(client)
		stranger.logs("No installed keys could decrypt")
		time.Sleep(2 * time.Second)
		w.publish(server)
		w.healthy(server, client)
	})
}

func TestClusterPullsInAClientWhoseNamePointsAtStrangers(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		args := []string{"-encrypt=" + rig.NewKey(32), `-hcl=gossip_lan { suspicion_mult = 30 }`}
		server, client := w.soleServer(args...), w.client("worker-1", append(args, "-node-id="+someID)...).plain()
		w.healthy(server, client)
		w.soleServer("-encrypt=" + rig.NewKey(32))
		client.Kill()
		must(w.t, os.RemoveAll(client.data))
		start(client)
		w.healthy(server, client)
	})
}

func TestACallerThatIsOfNoUseDoesNotEndTheListening(t *testing.T) {
	w := newWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	server := w.soleServer(key)
	w.soleServer("-encrypt=" + rig.NewKey(32))
	client := w.client("worker-1", key).run().logs("looking again")
	// It gossips on another port, so it cannot be called back.
	elsewhere := w.node("elsewhere", key, "-serf-lan-port=9301", "-retry-join="+client.Addr.String()+":8301", "-retry-interval=200ms").plain()
	w.until("it has called", func() error {
		if output := elsewhere.Output(); !strings.Contains(output, "EOF") && !strings.Contains(output, "connection reset") {
			return errors.New("not yet")
		}
		return nil
	})
	elsewhere.Kill()
	w.until("the server gets through", func() error { return server.api().Agent().Join(client.Addr.String(), false) })
	w.healthy(server, client)
}

func TestWrongKeyNamesBothCauses(t *testing.T) {
	w := newWorld(t)
	w.soleServer("-encrypt=" + rig.NewKey(32))
	w.client("worker-1", "-encrypt="+rig.NewKey(32)).run("--timeout=4s").logs("looking again").exits(78, "this key is wrong", "stale DNS record")
}

func TestStrangerAmongPeersThatAreNotUpYet(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		servers := w.servers("-encrypt="+rig.NewKey(32), "-retry-interval=1s")
		w.publish(append(servers, w.soleServer("-encrypt="+rig.NewKey(32)))...)
		each(servers, start)
		w.healthy(servers...)
	})
}

func TestSomebodyElseLocksTheDataDirectory(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		n := w.node("worker-1")
		must(w.t, os.Mkdir(n.data, 0o755))
		lockFor(w.t, n.data)
		start(n)
		n.up()
	})
}

func lockFor(t *testing.T, path string) {
	t.Helper()
	f, err := os.Open(path)
	must(t, err)
	t.Cleanup(func() { f.Close() })
	must(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
}

func TestWaitForOurOwnLockIsLoggedAndBounded(t *testing.T) {
	n := newWorld(t).node("worker-1")
	lockFor(t, n.write(filepath.Join(filepath.Dir(n.out()), "lock"), ""))
	n.run().logs("waiting for another consul-init").Signal(syscall.SIGTERM)
	n.exits(143)
	n.run().logs("going on without the lock").up()
}

func TestReloadDuringTheWait(t *testing.T) {
	w := newWorld(t)
	client := w.client("worker-1").run("--timeout=80s").logs("peers missing")
	client.Signal(syscall.SIGHUP)
	w.healthy(w.soleServer(), client)
}

func TestConfigOnStandardInput(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		// Without these settings it would be a client that cannot bootstrap, on a port that is in use.
		n := w.node("host", "-config-format=json", "-config-file=/dev/stdin", "-bootstrap")
		n.listen(8600)
		file, err := os.Open(n.write("in", `{"server": true, "ports": {"dns": 9600}}`))
		must(w.t, err)
		defer file.Close()
		n.stdin = file
		start(n)
		w.healthy(n)

		// Newer versions read their config twice, and find a pipe empty the second time. Junk shows that they got the first.
		piped := w.node("piped", "-config-format=json", "-config-file=/dev/stdin")
		piped.stdin = strings.NewReader(`{"only_consul_reads_this": 1}`)
		start(piped)
		piped.logs("invalid config key only_consul_reads_this")
		piped.stdin = strings.NewReader("{}")
		start(piped)
		if piped.up().Logged("node ID settled") || n.Logged("node ID settled") {
			w.t.Error("something was decided without the config")
		}
	})
}

func TestSeedWithRaftStateStartsWhenItIsCalled(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(asPlainConsul)
	each(servers, func(n *node) { n.Kill() })
	seed := servers[0].moved()
	w.publish(seed)
	seed.run("--on-timeout=fail").logs("only self")
	caller := servers[1].moved().plain("-retry-interval=1s")
	seed.logs(answered).up()
	w.until("the two elect a leader", func() error {
		if leader, err := caller.api().Status().Leader(); leader == "" {
			return errors.Join(errors.New("not yet"), err)
		}
		return nil
	})
}

func TestVoterWithNeitherDNSNorASnapshot(t *testing.T) {
	bothWays(t, func(w *world, start func(*node)) {
		// The others go on pinging it for as long as a slow machine needs.
		servers := w.formed(start, `-hcl=gossip_lan { suspicion_mult = 30 }`)
		servers[0].Kill()
		must(w.t, os.Remove(servers[0].path("data/serf/local.snapshot")))
		w.DNS.Serve(rig.Failing)
		start(servers[0])
		if servers[0].up().Logged("consul-init:") && !servers[0].Logged(answered) && !servers[0].Logged("waited=2") {
			w.t.Error("it sat the wait out")
		}
		w.publish(servers...)
		w.healthy(servers...)
	})
}
