//go:build linux

package gate

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestServersThatAllJoinOneSeedName(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	w.Publish(servers[0])
	for _, n := range servers {
		n.Run()
	}
	w.WaitHealthy(servers...)
	servers[0].WaitLog("only self")
}

func TestSeedBesideANameThatDoesNotExist(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		servers := w.Servers("-retry-join=seed2", "-retry-interval=1s")
		w.Publish(servers[0])
		for _, n := range servers {
			start(n)
		}
		w.WaitHealthy(servers...)
	})
}

func TestSeedWhoseOwnNameIsRetired(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		seed := w.Node("seed", "-server", "-bootstrap-expect=3", "-retry-join=retired")
		servers := w.Servers("-retry-interval=1s")
		servers[0] = seed
		w.Publish(seed)
		for _, n := range servers {
			start(n)
		}
		w.WaitHealthy(servers...)
	})
}

func TestSeedWithRaftStateStartsWhenItIsCalled(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.AsPlainConsul)
	for _, n := range servers {
		n.Kill()
	}
	seed := servers[0].Moved()
	w.Publish(seed)
	seed.Run("--on-timeout=fail").WaitLog("only self")
	caller := servers[1].Moved().Plain("-retry-interval=1s")
	seed.WaitLog(e2e.PeerAnswered).WaitUp()
	w.Until("the two elect a leader", func() error {
		if leader, err := caller.API().Status().Leader(); leader == "" {
			return errors.Join(errors.New("not yet"), err)
		}
		return nil
	})
}

func TestPodsThatStartInOrder(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		var servers []*e2e.Node
		records := map[string][]netip.Addr{}
		for i := range 3 {
			n := w.Node(fmt.Sprint("server-", i), "-server", "-bootstrap-expect=3", "-retry-join=pod-0",
				"-retry-join=pod-1", "-retry-join=pod-2")
			records = maps.Clone(records)
			records[fmt.Sprint("pod-", i, rig.Domain)] = []netip.Addr{n.Addr}
			w.DNS.Serve(rig.Names(records))
			start(n)
			servers = append(servers, n.WaitUp())
		}
		w.WaitHealthy(servers...)
	})
}

func TestMissingPodNameIsNotCalledASeed(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("server-0", "-server", "-bootstrap-expect=3", "-retry-join=server-0", "-retry-join=server-1",
		"-retry-join=server-2")
	w.DNS.Serve(rig.Records("server-1"+rig.Domain, w.Bare("server-1").Addr))
	n.Finds("peers", "warn", "server-2: NXDOMAIN")
	if n.Run().WaitLog("server-2: NXDOMAIN").WaitLog("starting all the same").Logged("a seed name") {
		t.Errorf("it speaks of a seed:\n%s", n.Output())
	}
}
