//go:build linux

package handover

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestLiveNamesakeIsNeverTouched(t *testing.T) {
	t.Parallel()
	// Consul itself must not give the namesake up while the test makes it hard to reach.
	const lenient = `-hcl=gossip_lan { probe_interval = "10m" }`
	for name, hide := range map[string]func(namesake, newcomer *e2e.Node) error{
		"behind a firewall that hides it from us alone": func(namesake, newcomer *e2e.Node) error {
			return namesake.Drop(rig.Filter{From: newcomer.Addr})
		},
		"when we have no UDP and no way to it": func(namesake, newcomer *e2e.Node) error {
			return errors.Join(namesake.Drop(rig.Filter{From: newcomer.Addr}), newcomer.Drop(rig.Filter{
				Protocol: "udp",
				From:     newcomer.World.Hosts[0].Addr,
			}))
		},
		"when only TCP reaches it": func(namesake, _ *e2e.Node) error {
			return namesake.Drop(rig.Filter{Protocol: "udp"})
		},
		"under packet loss": func(namesake, _ *e2e.Node) error { return namesake.Drop(rig.Filter{Percent: 60}) },
		"under packet loss, and hidden from us": func(namesake, newcomer *e2e.Node) error {
			return errors.Join(namesake.Drop(rig.Filter{From: newcomer.Addr}), namesake.Drop(rig.Filter{Percent: 30}))
		},
		"when it is frozen": func(namesake, _ *e2e.Node) error { return syscall.Kill(namesake.PID(), syscall.SIGSTOP) },
	} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			server := w.SoleServer(lenient)
			namesake := w.Client("web", lenient).Run()
			w.WaitHealthy(server, namesake)
			stillHolds := namesake.HoldsServiceAndLock(server)
			id := namesake.ID()
			before, err := memberEntry(server, "web")
			e2e.Must(t, err)
			newcomer := w.Client("web")
			e2e.Must(t, hide(namesake, newcomer))
			for range 3 {
				e2e.Must(t, os.RemoveAll(newcomer.DataDir))
				newcomer.Prepare("--streak=1").Exits(0)
				blind := newcomer.Logged("could not check") || !newcomer.Logged("the name web is")
				tookTheID := !blind && newcomer.ReadFile("data/node-id") == id
				if tookTheID || newcomer.Logged("handover") {
					t.Fatalf("it took the name or the ID:\n%s", newcomer.Output())
				}
			}
			namesake.Signal(syscall.SIGCONT)
			e2e.Must(t, namesake.DropNothing())
			stillHolds()
			after, err := memberEntry(server, "web")
			if err != nil || after.State != gossip.Alive || after.Incarnation != before.Incarnation {
				t.Errorf("its entry went from %+v to %+v (%v)", before, after, err)
			}
		})
	}
}

// In plain text, a listed address may by now be an agent of another cluster, with a namesake of its own.
func TestHandoverSparesTheClusterNextDoor(t *testing.T) {
	w := e2e.NewWorld(t)
	const lenient = `-hcl=gossip_lan { probe_interval = "10m" }`
	server := w.SoleServer(lenient)
	old := w.Client("web", lenient).Plain()
	recycled := w.Client("recycled", lenient).Plain()
	w.WaitHealthy(server, old, recycled)
	next := movedAndRefusing(old)
	recycled.Kill()
	// Only what consul-init sends is on trial: Consul's own gossip goes to stale addresses too.
	e2e.Must(t, recycled.Drop(rig.Filter{From: server.Addr}))
	recycled.Args = append(recycled.Args[:3:3], "-node=neighbour", "-data-dir="+recycled.Path("other"))
	theirs := w.Node("web", "-retry-join="+recycled.Plain().WaitUp().Addr.String()).Plain()
	waitListed(recycled, "web", gossip.Alive)
	next.Prepare().Exits(0).WaitLog(handedOver)
	entry, err := memberEntry(recycled, "web")
	if err != nil || entry.State != gossip.Alive || theirs.Logged("Refuting") {
		t.Errorf("the neighbour's namesake was touched: %+v (%v)", entry, err)
	}
}

func TestClientThatIsCutOffBrieflyKeepsItsName(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		// Consul itself must not give it up, on a slow machine.
		const lenient = `-hcl=gossip_lan { suspicion_mult = 10 }`
		server := w.SoleServer(lenient)
		first := w.Client("web", lenient)
		start(first)
		w.WaitHealthy(server, first)
		stillHolds := first.HoldsServiceAndLock(server)
		second := w.Client("web", lenient)
		e2e.Must(w.T, first.Drop(rig.Filter{}))
		start(second)
		const cutOffFor = 2500 * time.Millisecond
		time.Sleep(cutOffFor)
		e2e.Must(w.T, first.DropNothing())
		second.WaitLog("is reserved by node")
		stillHolds()
		if second.Logged(handedOver) || second.ReadFile("data/node-id") == first.ID() {
			w.T.Error("the second took the name or the ID")
		}
	})
}

func TestCopyOfTheDiskOfAClientThatIsCutOffTakesNothing(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		// Consul itself must not give it up, on a slow machine.
		const lenient = `-hcl=gossip_lan { suspicion_mult = 10 }`
		server := w.SoleServer(lenient)
		first := w.Client("web", lenient)
		start(first)
		w.WaitHealthy(server, first)
		first.Remembers(server)
		stillHolds := first.HoldsServiceAndLock(server)
		lock, _, err := server.API().KV().Get("lock", nil)
		e2e.Must(w.T, err)
		clone := w.Client("web", lenient)
		e2e.Must(w.T, os.CopyFS(clone.DataDir, os.DirFS(first.DataDir)))

		e2e.Must(w.T, first.Drop(rig.Filter{}))
		start(clone)
		const cutOffFor = 3 * time.Second
		time.Sleep(cutOffFor)
		e2e.Must(w.T, first.DropNothing())
		server.WaitLog(refusedAddress + " for web")

		entry, err := memberEntry(server, "web")
		if err != nil || entry.Addr.Addr() != first.Addr || !entry.Running() || clone.Logged(handedOver) {
			w.T.Errorf("the copy took the name: %+v (%v)", entry, err)
		}
		after, _, err := server.API().KV().Get("lock", nil)
		if err != nil || after.Session != lock.Session {
			w.T.Errorf("the lock went from %+v to %+v (%v)", lock, after, err)
		}
		// A copy that keeps the ID overwrites the services, as it does with plain Consul.
		if clone.Logged("is taken") {
			stillHolds()
		}
	})
}
