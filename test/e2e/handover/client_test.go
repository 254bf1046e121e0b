//go:build linux

package handover

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestClientReturnsAtANewAddress(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]gossip.State{
		"still alive": gossip.Alive,
		"suspect":     gossip.Suspect,
		"dead":        gossip.Dead,
	} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			text := rig.NewKey(32)
			key, err := keyring.Parse(text)
			e2e.Must(t, err)
			server := w.SoleServer("-encrypt=" + text)
			bystander := w.Client("bystander", "-encrypt="+text).Plain()
			old := w.Client("web", "-encrypt="+text).Run()
			w.WaitHealthy(server, bystander, old)
			stillHolds := bystander.HoldsServiceAndLock(server)
			id := old.ID()
			next := movedAndRefusing(old)
			waitListed(server, "web", state, key)
			w.WaitHealthy(server, bystander, next.Run().WaitLog(handedOver))
			nobodyRefused(w, server, bystander)
			stillHolds()
			if next.ID() != id || next.Logged("[WARN]  consul-init") {
				t.Error("it came back with another ID, or with a warning")
			}
		})
	}
}

// Each snapshot lists the other clients, of which none answers.
func TestClientsThatMoveTogetherAreEachHandedOver(t *testing.T) {
	w := e2e.NewWorld(t)
	// With so few left to confirm a suspicion, Consul's default would take most of a minute.
	const hasty = `-hcl=gossip_lan { suspicion_mult = 2 }`
	server := w.SoleServer(hasty)
	bystander := w.Client("bystander", hasty).Plain()
	var clients []*e2e.Node
	for i := range 5 {
		clients = append(clients, w.Client(fmt.Sprint("web-", i)).Plain())
	}
	w.WaitHealthy(append(clients, server, bystander)...)
	for _, n := range clients {
		for _, other := range clients {
			if other != n {
				n.Remembers(other)
			}
		}
	}

	for _, n := range clients {
		n.Kill()
	}
	for i, n := range clients {
		clients[i] = n.Moved().Run()
	}
	for _, n := range clients {
		n.WaitLog(handedOver)
	}
	w.WaitHealthy(append(clients, server, bystander)...)
}

func TestHandoverAfterAGateThatEndsOnABadRound(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	old := w.Client("web").Plain()
	w.WaitHealthy(server, old)
	next := old.Moved()
	e2e.Must(t, os.RemoveAll(next.DataDir))
	next.Prepare("--streak=1000", "--timeout=6s").WaitLog("peers resolve")
	w.Publish()
	next.Exits(0).WaitLog("starting all the same").WaitLog(handedOver)
}

func TestWithoutAHandoverTheNewAddressIsRefused(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*e2e.Node){
		"plain":           e2e.AsPlainConsul,
		"--handover off":  func(n *e2e.Node) { n.Run("--handover=off").WaitLog("still listed at its old address") },
		"--skip peers":    func(n *e2e.Node) { n.Run("--skip=peers") },
		"--disable":       func(n *e2e.Node) { n.Run("--disable") },
		"after a dry run": func(n *e2e.Node) { reportsHandover(n).Plain() },
	} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			server := w.SoleServer()
			old := w.Client("web").Plain()
			w.WaitHealthy(server, old)
			start(old.Moved())
			server.WaitLog(refusedAddress + " for web")
		})
	}
}

func reportsHandover(n *e2e.Node) *e2e.Node {
	n.T.Helper()
	report := n.DrawsNoWarning()
	if !slices.ContainsFunc(report.Actions, func(a bootstrap.Action) bool { return a.Kind == "handover" }) {
		n.T.Fatalf("there is no handover among %v", report.Actions)
	}
	return n
}

func TestHandoverGoesPastAPeerThatStalls(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	stalled := w.Client("stalled").Plain()
	old := w.Client("web").Plain()
	w.WaitHealthy(server, stalled, old)
	old.Remembers(server)
	stalled.Signal(syscall.SIGSTOP)
	w.Publish(stalled)
	old.Moved().Prepare().Exits(0).WaitLog(handedOver)
}

func TestHandoverAmongFiftyAgentsStillHoldsAMinuteLater(t *testing.T) {
	w := e2e.NewWorldAlone(t)
	// So many agents starve a small machine, which is no reason to suspect one.
	args := []string{"-encrypt=" + rig.NewKey(32), `-hcl=gossip_lan { suspicion_mult = 30 }`, "-log-level=debug"}
	servers := w.Formed(e2e.UnderRun, args...)
	all := slices.Clone(servers)
	for i := range 48 {
		all = append(all, w.Client(fmt.Sprint("worker-", i), args...).Plain().WaitUp())
	}
	w.WaitHealthy(all...)
	for _, i := range []int{len(all) - 1, 2} {
		all[i] = movedAndRefusing(all[i])
		w.Publish(all[:3]...)
		all[i].Run().WaitLog(handedOver)
		w.WaitHealthy(all...)
	}
	nobodyRefused(w, all...)

	failures := func() (count int) {
		for _, n := range all {
			count += strings.Count(n.Output(), "EventMemberFailed") + strings.Count(n.Output(), "EventMemberLeave")
		}
		return count
	}
	before := failures()
	// Among so many, each member swaps its whole state once a minute, which would bring an old entry back.
	syncs := map[*e2e.Node]int{}
	for _, n := range all {
		syncs[n] = strings.Count(n.Output(), e2e.FullSync)
	}
	w.UntilSlowly("each member has swapped its state", func() error {
		for _, n := range all {
			if strings.Count(n.Output(), e2e.FullSync) == syncs[n] {
				return errors.New(n.Name + " has not")
			}
		}
		return nil
	})
	e2e.Must(t, rig.Until(10*time.Second, func() error { return rig.Healthy(e2e.APIs(all)...) }))
	if after := failures(); after != before {
		t.Errorf("%d more members failed or left", after-before)
	}
}
