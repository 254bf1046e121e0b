//go:build linux

package gate

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestHealthyClusterFormsWithoutAWarning(t *testing.T) {
	w := e2e.NewWorld(t)
	key := rig.NewKey(32)
	servers := w.Servers()
	client := w.Client("worker-1")
	w.Publish(servers...)
	all := append(slices.Clone(servers), client)
	for _, n := range all {
		n.Env = []string{"CONSUL_INIT_GOSSIP_KEY=" + key, "CONSUL_INIT_PORT=tcp://10.77.0.99:80"}
		n.DrawsNoWarning()
	}
	for _, n := range all {
		n.Run("--log-level=trace")
	}
	w.WaitHealthy(all...)
	for _, n := range all {
		cmdline := n.ReadFile(e2e.ProcFile(n, "cmdline"))
		environ := n.ReadFile(e2e.ProcFile(n, "environ"))
		if n.Logged("[WARN]  consul-init") || strings.Contains(n.Output()+cmdline+environ, key) {
			t.Errorf("%s warned, or shows the key", n.Name)
		}
		if !strings.Contains(n.ReadFile("data/serf/local.keyring"), key) {
			t.Errorf("%s does not use the key", n.Name)
		}
	}
	if got := client.GeneratedConfig().RetryJoin; len(got) > 0 {
		t.Errorf("a client got addresses: %v", got)
	}
}

func TestNameAbsentAtFirst(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	for _, n := range servers {
		n.Run()
	}
	for _, n := range servers {
		n.WaitLog("NXDOMAIN").StillAtTheGate()
	}
	w.Publish(servers...)
	w.WaitHealthy(servers...)
}

func TestFlappingNameHoldsTheGateUntilItIsSteady(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	// Each server gets a few good rounds, and then a bad one.
	queries := map[netip.Addr]*atomic.Int64{}
	for _, n := range servers {
		queries[n.Addr] = new(atomic.Int64)
	}
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if queries[q.From].Add(1)%12 >= 8 {
			return rig.Failing(q)
		}
		return e2e.Listing(servers...)(q)
	})
	// With a number, only a streak opens the gate.
	for _, n := range servers {
		n.Run("--min-peers=2")
	}
	for _, n := range servers {
		n.WaitMoreLogs("streak broken", 4)
	}
	for _, n := range servers {
		n.StillAtTheGate()
	}
	w.Publish(servers...)
	w.WaitHealthy(servers...)
}

func TestOneLuckyAnswerIsNoStreak(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	w.Publish(servers...)
	n := servers[0].Run("--timeout=4s", "--interval=300ms", "--on-timeout=fail").WaitLog("peers resolve")
	w.Publish()
	n.Exits(69, "NXDOMAIN", "podManagementPolicy: Parallel", "publishNotReadyAddresses")
	if _, err := os.Stat(n.DataDir); err == nil {
		t.Error("it wrote to the data directory")
	}
}

func TestOnlySelfSplitsPlainConsul(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers("-retry-interval=1s")
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers {
		n.Plain()
	}
	for _, n := range servers {
		n.WaitLog("Synced with")
	}
	w.Publish(servers...)
	// An agent that still retries, at the same interval, shows that the time for a retry has passed.
	w.Node("retrying", "-retry-join=nowhere", "-retry-interval=1s").Plain().WaitMoreLogs("Join cluster failed", 5)
	if members, err := servers[0].API().Agent().Members(false); err != nil || len(members) != 1 {
		t.Fatalf("want a server that stays alone, got %d members (%v)", len(members), err)
	}
}

func TestOnlySelfForAWhile(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	// A busy machine can only make the wait longer, so its length is asserted from below.
	started := time.Now()
	for _, n := range servers {
		n.Run()
	}
	first := servers[0]
	others := servers[1:]
	first.WaitLog("starting all the same").WaitLog("config written")
	w.Until("another gate opens", func() error {
		if !slices.ContainsFunc(others, func(n *e2e.Node) bool { return n.Logged("config written") }) {
			return errors.New("not yet")
		}
		return nil
	})
	if waited := time.Since(started); waited < 5*time.Second || !others[0].Logged("only self") {
		t.Fatalf("a server that saw only itself started after %v", waited)
	}
	w.Publish(servers...)
	w.WaitHealthy(servers...)
}

func TestDNSDiesRightAfterTheGate(t *testing.T) {
	w := e2e.NewWorld(t)
	// Only with a key are addresses written that nobody has answered at yet.
	servers := w.Servers("-encrypt=" + rig.NewKey(32))
	passed := func(addr netip.Addr) bool {
		n := servers[slices.IndexFunc(servers, func(n *e2e.Node) bool { return n.Addr == addr })]
		_, err := os.Stat(n.ConfigPath())
		return err == nil
	}
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if passed(q.From) {
			return rig.Failing(q)
		}
		return e2e.Listing(servers...)(q)
	})
	for _, n := range servers {
		n.Run()
	}
	w.WaitHealthy(servers...)
	want := []string{servers[1].Addr.String() + ":8301", servers[2].Addr.String() + ":8301"}
	if got := servers[0].GeneratedConfig().RetryJoin; !slices.Equal(got, want) {
		t.Errorf("retry_join is %v, want %v", got, want)
	}
}

func TestClientStartsWithoutPeersAndJoinsLater(t *testing.T) {
	w := e2e.NewWorld(t)
	client := w.Client("worker-1").Run("--timeout=1s").WaitLog("starting all the same").WaitUp()
	w.WaitHealthy(w.SoleServer(), client)
}

func TestStaleAddressIsNotKept(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		stranger := w.Node("stranger", "-server", "-bootstrap")
		w.Publish(stranger, w.Bare("dead"))
		ours := w.Client("server-0", "-server", "-bootstrap-expect=3", "-retry-interval=1s")
		start(ours)
		ours.WaitLog("Join cluster failed")
		w.Publish()
		ours.WaitLog("Failed to resolve")
		w.WaitHealthy(stranger.Plain())
		ours.WaitMoreLogs("Join cluster failed", 3)
		if members, err := stranger.API().Agent().Members(false); err != nil || len(members) != 1 {
			w.T.Errorf("the other cluster has %d members (%v)", len(members), err)
		}
	})
}
