//go:build linux

package handover

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestServerReturns(t *testing.T) {
	t.Parallel()
	wipe := func(n *e2e.Node) *e2e.Node {
		n.Kill()
		e2e.Must(n.T, os.RemoveAll(n.DataDir))
		return n
	}
	for name, replace := range map[string]func(old, witness *e2e.Node) *e2e.Node{
		"at a new address":          func(old, _ *e2e.Node) *e2e.Node { return old.Moved() },
		"whose old address refuses": func(old, _ *e2e.Node) *e2e.Node { return movedAndRefusing(old) },
		"once it is dead": func(old, witness *e2e.Node) *e2e.Node {
			next := old.Moved()
			waitListed(witness, old.Name, gossip.Dead)
			return next
		},
		"wiped, at a new address":   func(old, _ *e2e.Node) *e2e.Node { return wipe(old).WithEmptyDataDir().Moved() },
		"wiped, at its old address": func(old, _ *e2e.Node) *e2e.Node { return wipe(old) },
	} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			servers := w.Formed(e2e.UnderRun)
			agreeOnTheWAN(w, servers)
			servers[2] = replace(servers[2], servers[0])
			w.Publish(servers...)
			servers[2].Run().WaitLog(handedOver)
			w.WaitHealthy(servers...)
			nobodyRefused(w, servers[:2]...)
			agreeOnTheWAN(w, servers)
			if servers[0].Logged(refusedAddress + " for server-2.dc1") {
				t.Log("the WAN pool refused the new address for a while")
			}
		})
	}
}

func TestWipedLeaderReturnsDuringTheElection(t *testing.T) {
	w := e2e.NewWorld(t)
	// With Consul's default timing an election outlasts a handover.
	servers := w.Formed(e2e.UnderRun, "-hcl=performance { raft_multiplier = 5 }")
	cluster, err := rig.Survey(e2e.APIs(servers)...)
	e2e.Must(t, err)
	i := slices.IndexFunc(servers, func(n *e2e.Node) bool { return n.Name == cluster.Leader })
	servers[i].Kill()
	e2e.Must(t, os.RemoveAll(servers[i].DataDir))
	servers[i].Run().WaitLog(handedOver)
	w.WaitJoined(servers...)
}

func agreeOnTheWAN(w *e2e.World, servers []*e2e.Node) {
	w.T.Helper()
	err := rig.Until(25*time.Second, func() error {
		for _, n := range servers {
			members, err := n.API().Agent().Members(true)
			if err != nil {
				return err
			}
			for _, server := range servers {
				alive := slices.ContainsFunc(members, func(m *api.AgentMember) bool {
					return m.Addr == server.Addr.String() && m.Status == 1
				})
				if !alive {
					return fmt.Errorf("%s lacks %s at %v", n.Name, server.Name, server.Addr)
				}
			}
		}
		return nil
	})
	if err != nil {
		w.T.Fatalf("the WAN pool does not agree, sooner than Consul alone would free a name: %v", err)
	}
}

func TestAllServersMoveWhileAClientStaysUp(t *testing.T) {
	t.Parallel()
	for name, move := range waysToMove {
		t.Run(name, func(t *testing.T) { moveAllServers(t, move) })
	}
}

func moveAllServers(t *testing.T, move func(*e2e.Node) *e2e.Node) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun)
	client := w.Client("worker-1").Plain()
	w.WaitHealthy(append(servers, client)...)
	stillHolds := client.HoldsServiceAndLock(client)
	for _, n := range servers {
		n.Remembers(client)
	}
	for _, n := range servers {
		n.Kill()
	}
	for i, n := range servers {
		servers[i] = move(n)
	}
	w.Publish(servers...)
	for _, n := range servers {
		n.Run()
	}
	for _, n := range servers {
		n.WaitLog(handedOver)
	}
	w.WaitHealthy(append(servers, client)...)
	stillHolds()
	_, err := client.API().KV().Put(&api.KVPair{Key: "again"}, nil)
	e2e.Must(t, err)
}
