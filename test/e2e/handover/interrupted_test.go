//go:build linux

package handover

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/test/e2e"
)

// prepare stands for a start that ends right after the handover.
func TestHandoverNeverMakesADeadServicePass(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]gossip.State{"still alive": gossip.Alive, "dead": gossip.Dead} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			server := w.SoleServer()
			old := w.Client("web").Plain()
			w.WaitHealthy(server, old)
			old.HoldsServiceAndLock(server)
			next := movedAndRefusing(old)
			waitListed(server, "web", state)
			if state == gossip.Dead {
				server.WaitLog("marking health critical")
			}
			healthySoFar := strings.Count(server.Output(), "marking health alive")
			next.Prepare().Exits(0).WaitLog(handedOver)
			w.Until("the service is listed, and not passing", func() error {
				all, _, err := server.API().Health().Service("shop", "", false, nil)
				if err == nil && (len(all) != 1 || all[0].Checks.AggregatedStatus() != api.HealthCritical) {
					err = fmt.Errorf("%d are listed, or it passes", len(all))
				}
				return err
			})
			if strings.Count(server.Output(), "marking health alive") != healthySoFar ||
				server.Logged("deregistering member") {
				t.Error("the dead node passed for a moment, or was deregistered")
			}
		})
	}
}

func TestKillDuringAHandoverLeavesNothingWorse(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	bystander := w.Client("bystander").Plain()
	n := w.Client("web").Plain()
	w.WaitHealthy(server, bystander, n)
	stillHolds := bystander.HoldsServiceAndLock(server)
	random := rand.New(rand.NewPCG(1, 2))
	for _, state := range []gossip.State{gossip.Alive, gossip.Suspect, gossip.Dead} {
		n = movedAndRefusing(n)
		waitListed(server, "web", state)
		// The config is written just before the handover begins.
		n.Run().WaitLog("config written")
		killAfter := time.Duration(random.Int64N(int64(20 * time.Millisecond)))
		time.Sleep(killAfter)
		n.Kill()
		w.Until("no member takes the dead agent for alive", func() error {
			for _, member := range []*e2e.Node{server, bystander} {
				if entry, err := memberEntry(member, "web"); err != nil || entry.Running() {
					return fmt.Errorf("%s has %+v (%w)", member.Name, entry, err)
				}
			}
			return nil
		})
		w.WaitHealthy(server, bystander, n.Run())
	}
	stillHolds()
}

func TestARevivedEntryWhoseSuccessorNeverComesIsReaped(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	old := w.Client("web")
	if !e2e.OldConsul { // there a node is kept for at least 8 hours
		old.Args = append(old.Args, `-hcl=advertise_reconnect_timeout = "10s"`)
	}
	w.WaitHealthy(server, old.Plain())
	id := old.ID()
	next := old.Moved()
	waitListed(server, "web", gossip.Dead)
	next.Prepare().Exits(0).WaitLog(handedOver)
	if entry, err := memberEntry(server, "web"); err != nil || entry.ID() != id || entry.Tag("role") != "" {
		t.Fatalf("the entry is %+v (%v)", entry, err)
	}
	if !e2e.OldConsul {
		server.WaitLog("EventMemberReap: web")
		w.WaitHealthy(server)
		server.WaitLog("deregistering member: member=web")
	}
}
