//go:build linux

package e2e

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func TestHealthyClusterFormsWithoutAWarning(t *testing.T) {
	w := newWorld(t)
	key := rig.NewKey(32)
	servers, client := w.servers(), w.client("worker-1")
	w.publish(servers...)
	all := append(slices.Clone(servers), client)
	each(all, func(n *node) {
		n.env = []string{"CONSUL_INIT_GOSSIP_KEY=" + key, "CONSUL_INIT_PORT=tcp://10.77.0.99:80"}
		n.drawsNoWarning()
	})
	each(all, func(n *node) { n.run("--log-level=trace") })
	w.healthy(all...)
	each(all, func(n *node) {
		cmdline, environ := n.read(procFile(n, "cmdline")), n.read(procFile(n, "environ"))
		if n.Logged("[WARN]  consul-init") || strings.Contains(n.Output()+cmdline+environ, key) {
			t.Errorf("%s warned, or shows the key", n.Name)
		}
		if !strings.Contains(n.read("data/serf/local.keyring"), key) {
			t.Errorf("%s does not use the key", n.Name)
		}
	})
	if got := client.generated().RetryJoin; len(got) > 0 {
		t.Errorf("a client got addresses: %v", got)
	}
}

func TestNameAbsentAtFirst(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	each(servers, func(n *node) { n.run() })
	each(servers, func(n *node) { n.logs("NXDOMAIN").stillAtTheGate() })
	w.publish(servers...)
	w.healthy(servers...)
}

func TestFlappingNameHoldsTheGateUntilItIsSteady(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	// Each server gets a few good rounds, and then a bad one.
	queries := map[netip.Addr]*atomic.Int64{}
	each(servers, func(n *node) { queries[n.Addr] = new(atomic.Int64) })
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if queries[q.From].Add(1)%12 >= 8 {
			return rig.Failing(q)
		}
		return listing(servers...)(q)
	})
	// With a number, only a streak opens the gate.
	each(servers, func(n *node) { n.run("--min-peers=2") })
	each(servers, func(n *node) { n.logs("streak broken") })
	time.Sleep(4 * time.Second)
	each(servers, (*node).stillAtTheGate)
	w.publish(servers...)
	w.healthy(servers...)
}

func TestOneLuckyAnswerIsNoStreak(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	w.publish(servers...)
	n := servers[0].run("--timeout=4s", "--interval=300ms", "--on-timeout=fail").logs("peers resolve")
	w.publish()
	n.exits(69, "NXDOMAIN", "podManagementPolicy: Parallel", "publishNotReadyAddresses")
	if _, err := os.Stat(n.data); err == nil {
		t.Error("it wrote to the data directory")
	}
}

func TestOnlySelfSplitsPlainConsul(t *testing.T) {
	w := newWorld(t)
	servers := w.servers("-retry-interval=1s")
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers, func(n *node) { n.plain() })
	each(servers, func(n *node) { n.logs("Synced with") })
	w.publish(servers...)
	time.Sleep(4 * time.Second)
	if members, err := servers[0].api().Agent().Members(false); err != nil || len(members) != 1 {
		t.Fatalf("want a server that stays alone, got %d members (%v)", len(members), err)
	}
}

func TestOnlySelfForAWhile(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	// A busy machine can only make the wait longer, so its length is asserted from below.
	started := time.Now()
	each(servers, underRun)
	first, others := servers[0], servers[1:]
	first.logs("starting all the same").logs("config written")
	w.until("another gate opens", func() error {
		if !slices.ContainsFunc(others, func(n *node) bool { return n.Logged("config written") }) {
			return errors.New("not yet")
		}
		return nil
	})
	if waited := time.Since(started); waited < 5*time.Second || !others[0].Logged("only self") {
		t.Fatalf("a server that saw only itself started after %v", waited)
	}
	w.publish(servers...)
	w.healthy(servers...)
}

func TestDNSDiesRightAfterTheGate(t *testing.T) {
	w := newWorld(t)
	// Only with a key are addresses written that nobody has answered at yet.
	servers := w.servers("-encrypt=" + rig.NewKey(32))
	passed := func(addr netip.Addr) bool {
		n := servers[slices.IndexFunc(servers, func(n *node) bool { return n.Addr == addr })]
		_, err := os.Stat(n.out())
		return err == nil
	}
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if passed(q.From) {
			return rig.Failing(q)
		}
		return listing(servers...)(q)
	})
	each(servers, func(n *node) { n.run() })
	w.healthy(servers...)
	want := []string{servers[1].Addr.String() + ":8301", servers[2].Addr.String() + ":8301"}
	if got := servers[0].generated().RetryJoin; !slices.Equal(got, want) {
		t.Errorf("retry_join is %v, want %v", got, want)
	}
}

func TestServersThatAllJoinOneSeedName(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	w.publish(servers[0])
	each(servers, func(n *node) { n.run() })
	w.healthy(servers...)
	servers[0].logs("only self")
}

func TestPreparedSeedStartsForAServerThatWaitsForIt(t *testing.T) {
	w := newWorld(t)
	seed, other := w.client("seed", "-server", "-bootstrap-expect=3"), w.servers()[1]
	w.publish(seed)
	seed.prepare().logs("only self").stillAtTheGate()
	// With this flag the other never gets past its gate, so no running agent can be the proof.
	other.prepare("--min-peers=2")
	seed.logs("a peer of this cluster has answered").exits(0)
	other.stillAtTheGate()
}

func TestPrepareThenPlainConsul(t *testing.T) {
	w := newWorld(t)
	var servers []*node
	for _, name := range []string{"server-0", "server-1", "server-2"} {
		servers = append(servers, w.node(name, "-server", "-bootstrap-expect=3"))
	}
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		for _, n := range servers {
			if q.Name == n.Name+"."+service+rig.Domain {
				return rig.Reply{Addrs: []netip.Addr{n.Addr}}
			}
		}
		return rig.Reply{}
	})
	keyFile := servers[0].write("key", "\ufeff "+rig.NewKey(24)+"\r\n")
	each(servers, func(n *node) { n.prepare("--peer=server-{0..2}."+service, "--gossip-key-file="+keyFile) })
	each(servers, func(n *node) { n.exits(0).plain("-config-file=" + n.out()) })
	w.healthy(servers...)
	want := []string{"server-0." + service, "server-1." + service, "server-2." + service}
	if got := servers[0].generated(); !slices.Equal(got.RetryJoin, want) || got.Encrypt == "" {
		t.Errorf("want the key, and names without addresses, got %v", got.RetryJoin)
	}
}

func TestSlowStreakEndsOnceAPeerAnswers(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		time.Sleep(3 * time.Second)
		return listing(server)(q)
	})
	// Ten such rounds would outlast the client's 20 s.
	w.node("worker-1", "-retry-join="+service+rig.Domain+".").prepare().exits(0).logs(answered)
	w.client("worker-2").drawsNoWarning()
}

func TestSlowStreakEndsOnceALatePeerIsUp(t *testing.T) {
	w := newWorld(t)
	server := w.node("server-0", "-server", "-bootstrap")
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		time.Sleep(3 * time.Second)
		return listing(server)(q)
	})
	client := w.client("worker-1").prepare().logs("peers resolve")
	server.plain()
	client.exits(0).logs(answered)
}

func TestFirstNameserverDead(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	w.publish(servers...)
	each(servers, func(n *node) {
		must(t, n.SetResolvConf("nameserver "+rig.DeadNameserver+"\nnameserver "+rig.Nameserver+"\noptions timeout:1\n"+rig.SearchList))
		n.run()
	})
	w.healthy(servers...)
}

// memberlist asks for a dotted name as it is, ahead of the search list and
// whatever ndots says. The gate must verify the address that Consul will join.
func TestDottedNameResolvesAsConsulResolvesIt(t *testing.T) {
	w := newWorld(t)
	server, decoy := w.soleServer(), w.bare("decoy")
	w.DNS.Serve(rig.Names(map[string][]netip.Addr{"consul.example": {server.Addr}, "consul.example" + rig.Domain: {decoy.Addr}}))
	second := w.node("server-1", "-server", "-retry-join=consul.example")
	if got := second.drawsNoWarning().Config.RetryJoin; !slices.Equal(got, []string{server.Addr.String() + ":8301"}) {
		t.Errorf("consul-init resolves it to %v", got)
	}
	w.healthy(server, second.plain())
}

func TestWildcardSearchDomainNeverOpensTheGate(t *testing.T) {
	w := newWorld(t)
	servers, stranger := w.servers(), w.bare("stranger")
	withWildcard := func(others rig.Zone) rig.Zone {
		return func(q rig.Query) rig.Reply {
			if strings.HasSuffix(q.Name, ".corp.example") {
				return rig.Reply{Addrs: []netip.Addr{stranger.Addr}}
			}
			return others(q)
		}
	}
	w.DNS.Serve(withWildcard(listing()))
	each(servers, func(n *node) {
		must(t, n.SetResolvConf("nameserver "+rig.Nameserver+"\nsearch "+rig.Domain[1:]+" corp.example\n"))
	})
	servers[0].finds("peers", "warn", "wildcard", "corp.example")
	probe := w.client("worker-1")
	must(t, probe.SetResolvConf("nameserver "+rig.Nameserver+"\nsearch corp.example\n"))
	probe.plain().logs("Failed to join " + stranger.Addr.String())

	each(servers, func(n *node) { n.run("--min-peers=1") })
	time.Sleep(3 * time.Second)
	each(servers, func(n *node) { n.logs("wildcard").stillAtTheGate() })
	w.DNS.Serve(withWildcard(listing(servers...)))
	w.healthy(servers...)
}

func TestClientStartsWithoutPeersAndJoinsLater(t *testing.T) {
	w := newWorld(t)
	client := w.client("worker-1").run("--timeout=1s").logs("starting all the same").up()
	w.healthy(w.soleServer(), client)
}

func TestDisableStillPassesTheKeyAndPeers(t *testing.T) {
	w := newWorld(t)
	key := rig.NewKey(32)
	server, client := w.soleServer("-encrypt="+key), w.node("worker-1")
	client.env = []string{"CONSUL_INIT_DISABLE=true", "CONSUL_INIT_GOSSIP_KEY=" + key, "CONSUL_INIT_PEER=" + service}
	w.healthy(server, client.run())
	if client.Logged("waiting for peers") || client.id() == client.derivedID() {
		t.Error("--disable still gated, or chose the ID")
	}
}
