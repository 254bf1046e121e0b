//go:build linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/test/rig"
)

// What consul-init logs for a handover, and what a member logs when it refuses a new address.
const handedOver, refusedAddress = "is now marked as left", "Conflicting address"

// moved kills the agent as a pod dies, and returns its successor at a new address, with its disk.
func (n *node) moved() *node {
	n.w.t.Helper()
	n.Kill()
	must(n.w.t, n.Unplug())
	next := n.w.node(n.Name, n.args[3:]...)
	must(n.w.t, os.Rename(n.data, next.data))
	return next
}

// entry returns what the agent's memberlist holds for name.
func (n *node) entry(name string, keys ...keyring.Key) (member gossip.Member, err error) {
	ctx, cancel := context.WithTimeout(n.w.t.Context(), 5*time.Second)
	defer cancel()
	at := netip.AddrPortFrom(n.Addr, 8301)
	conn, err := n.w.Hub.Dial(ctx, "tcp", at.String())
	if err != nil {
		return member, err
	}
	list, err := gossip.Client{Keys: keys, VerifyOutgoing: true}.MembersOver(ctx, conn, at)
	member, listed := list.Named(name)
	if !listed {
		return member, errors.Join(errors.New("not listed"), err)
	}
	return member, nil
}

func (n *node) lists(name string, state gossip.State, keys ...keyring.Key) {
	n.w.t.Helper()
	n.w.until(fmt.Sprintf("%s lists %s in state %d", n.Name, name, state), func() error {
		member, err := n.entry(name, keys...)
		if err == nil && member.State < state {
			return fmt.Errorf("its state is %d", member.State)
		}
		return err
	})
}

// Consul frees a name no sooner than 30 s after its holder was declared dead. So
// where no member refused the new address, the handover did it.
func (w *world) nobodyRefused(members ...*node) {
	w.t.Helper()
	for _, n := range members {
		for line := range strings.Lines(n.Output()) {
			if strings.Contains(line, refusedAddress) && !strings.Contains(line, ".dc1") {
				w.t.Errorf("%s refused an address: %s", n.Name, line)
			}
		}
	}
}

func TestClientReturnsAtANewAddress(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]gossip.State{"still alive": gossip.Alive, "suspect": gossip.Suspect, "dead": gossip.Dead} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			text := rig.NewKey(32)
			key, err := keyring.Parse(text)
			must(t, err)
			server := w.soleServer("-encrypt=" + text)
			bystander, old := w.client("bystander", "-encrypt="+text).plain(), w.client("web", "-encrypt="+text).run()
			w.healthy(server, bystander, old)
			stillHolds, id := bystander.holdsThings(server), old.id()
			next := old.moved()
			server.lists("web", state, key)
			w.healthy(server, bystander, next.run().logs(handedOver))
			w.nobodyRefused(server, bystander)
			stillHolds()
			if next.id() != id || next.Logged("[WARN]  consul-init") {
				t.Error("it came back with another ID, or with a warning")
			}
		})
	}
}

func TestHandoverAfterAGateThatEndsOnABadRound(t *testing.T) {
	w := newWorld(t)
	server, old := w.soleServer(), w.client("web").plain()
	w.healthy(server, old)
	next := old.moved()
	must(t, os.RemoveAll(next.data))
	next.prepare("--streak=1000", "--timeout=6s").logs("peers resolve")
	w.publish()
	next.exits(0).logs("starting all the same").logs(handedOver)
}

func TestWithoutAHandoverTheNewAddressIsRefused(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*node){
		"plain":           asPlainConsul,
		"--handover off":  func(n *node) { n.run("--handover=off").logs("still listed at its old address") },
		"--skip peers":    func(n *node) { n.run("--skip=peers") },
		"--disable":       func(n *node) { n.run("--disable") },
		"after a dry run": func(n *node) { n.reportsHandover().plain() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			server, old := w.soleServer(), w.client("web").plain()
			w.healthy(server, old)
			start(old.moved())
			server.logs(refusedAddress + " for web")
		})
	}
}

func (n *node) reportsHandover() *node {
	n.w.t.Helper()
	report := n.drawsNoWarning()
	if !slices.ContainsFunc(report.Actions, func(a bootstrap.Action) bool { return a.Kind == "handover" }) {
		n.w.t.Fatalf("there is no handover among %v", report.Actions)
	}
	return n
}

// prepare stands for a start that ends right after the handover.
func TestHandoverNeverMakesADeadServicePass(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]gossip.State{"still alive": gossip.Alive, "dead": gossip.Dead} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			server, old := w.soleServer(), w.client("web").plain()
			w.healthy(server, old)
			old.holdsThings(server)
			next := old.moved()
			server.lists("web", state)
			if state == gossip.Dead {
				server.logs("marking health critical")
			}
			healthySoFar := strings.Count(server.Output(), "marking health alive")
			next.prepare().exits(0).logs(handedOver)
			w.until("the service is listed, and not passing", func() error {
				all, _, err := server.api().Health().Service("shop", "", false, nil)
				if err == nil && (len(all) != 1 || all[0].Checks.AggregatedStatus() != api.HealthCritical) {
					err = fmt.Errorf("%d are listed, or it passes", len(all))
				}
				return err
			})
			if strings.Count(server.Output(), "marking health alive") != healthySoFar || server.Logged("deregistering member") {
				t.Error("the dead node passed for a moment, or was deregistered")
			}
		})
	}
}

func TestServerReturns(t *testing.T) {
	t.Parallel()
	wipe := func(n *node) *node {
		n.Kill()
		must(n.w.t, os.RemoveAll(n.data))
		return n
	}
	for name, replace := range map[string]func(old, witness *node) *node{
		"at a new address": func(old, _ *node) *node { return old.moved() },
		"once it is dead": func(old, witness *node) *node {
			next := old.moved()
			witness.lists(old.Name, gossip.Dead)
			return next
		},
		"wiped, at a new address":   func(old, _ *node) *node { return wipe(old).emptied().moved() },
		"wiped, at its old address": func(old, _ *node) *node { return wipe(old) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			servers := w.formed(underRun)
			w.agreeOnTheWAN(servers)
			servers[2] = replace(servers[2], servers[0])
			w.publish(servers...)
			servers[2].run().logs(handedOver)
			w.healthy(servers...)
			w.nobodyRefused(servers[:2]...)
			w.agreeOnTheWAN(servers)
			if servers[0].Logged(refusedAddress + " for server-2.dc1") {
				t.Log("the WAN pool refused the new address for a while")
			}
		})
	}
}

func TestWipedLeaderReturnsDuringTheElection(t *testing.T) {
	w := newWorld(t)
	// With Consul's default timing an election outlasts a handover.
	servers := w.formed(underRun, "-hcl=performance { raft_multiplier = 5 }")
	cluster, err := rig.Survey(apis(servers)...)
	must(t, err)
	i := slices.IndexFunc(servers, func(n *node) bool { return n.Name == cluster.Leader })
	servers[i].Kill()
	must(t, os.RemoveAll(servers[i].data))
	servers[i].run().logs(handedOver)
	w.joined(servers...)
}

func (n *node) emptied() *node {
	must(n.w.t, os.Mkdir(n.data, 0o755))
	return n
}

func (w *world) agreeOnTheWAN(servers []*node) {
	w.t.Helper()
	err := rig.Until(25*time.Second, func() error {
		for _, n := range servers {
			members, err := n.api().Agent().Members(true)
			if err != nil {
				return err
			}
			for _, server := range servers {
				if !slices.ContainsFunc(members, func(m *api.AgentMember) bool { return m.Addr == server.Addr.String() && m.Status == 1 }) {
					return fmt.Errorf("%s lacks %s at %v", n.Name, server.Name, server.Addr)
				}
			}
		}
		return nil
	})
	if err != nil {
		w.t.Fatalf("the WAN pool does not agree, sooner than Consul alone would free a name: %v", err)
	}
}

func TestAllServersMoveWhileAClientStaysUp(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun)
	client := w.client("worker-1").plain()
	w.healthy(append(servers, client)...)
	each(servers, func(n *node) { n.remembers(client) })
	each(servers, (*node).Kill)
	for i, n := range servers {
		servers[i] = n.moved()
	}
	w.publish(servers...)
	each(servers, underRun)
	each(servers, func(n *node) { n.logs(handedOver) })
	w.healthy(append(servers, client)...)
	_, err := client.api().KV().Put(&api.KVPair{Key: "again"}, nil)
	must(t, err)
}

func TestLiveNamesakeIsNeverTouched(t *testing.T) {
	t.Parallel()
	// Consul itself must not give the namesake up while the test makes it hard to reach.
	const lenient = `-hcl=gossip_lan { probe_interval = "10m" }`
	for name, hide := range map[string]func(namesake, newcomer *node) error{
		"behind a firewall that hides it from us alone": func(namesake, newcomer *node) error {
			return namesake.Drop(rig.Filter{From: newcomer.Addr})
		},
		"when we have no UDP and no way to it": func(namesake, newcomer *node) error {
			return errors.Join(namesake.Drop(rig.Filter{From: newcomer.Addr}), newcomer.Drop(rig.Filter{Protocol: "udp", From: newcomer.w.Hosts[0].Addr}))
		},
		"when only TCP reaches it": func(namesake, _ *node) error { return namesake.Drop(rig.Filter{Protocol: "udp"}) },
		"under packet loss":        func(namesake, _ *node) error { return namesake.Drop(rig.Filter{Percent: 60}) },
		"under packet loss, and hidden from us": func(namesake, newcomer *node) error {
			return errors.Join(namesake.Drop(rig.Filter{From: newcomer.Addr}), namesake.Drop(rig.Filter{Percent: 30}))
		},
		"when it is frozen": func(namesake, _ *node) error { return syscall.Kill(namesake.PID(), syscall.SIGSTOP) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			server := w.soleServer(lenient)
			namesake := w.client("web", lenient).run()
			w.healthy(server, namesake)
			stillHolds, id := namesake.holdsThings(server), namesake.id()
			before, err := server.entry("web")
			must(t, err)
			newcomer := w.client("web")
			must(t, hide(namesake, newcomer))
			for range 3 {
				must(t, os.RemoveAll(newcomer.data))
				newcomer.prepare("--streak=1").exits(0)
				blind := newcomer.Logged("could not check") || !newcomer.Logged("the name web is")
				if newcomer.Logged("handover") || !blind && newcomer.read("data/node-id") == id {
					t.Fatalf("it took the name or the ID:\n%s", newcomer.Output())
				}
			}
			namesake.Signal(syscall.SIGCONT)
			must(t, namesake.DropNothing())
			stillHolds()
			if after, err := server.entry("web"); err != nil || after.State != gossip.Alive || after.Incarnation != before.Incarnation {
				t.Errorf("its entry went from %+v to %+v (%v)", before, after, err)
			}
		})
	}
}

// In plain text, a listed address may by now be an agent of another cluster, with a namesake of its own.
func TestHandoverSparesTheClusterNextDoor(t *testing.T) {
	w := newWorld(t)
	const lenient = `-hcl=gossip_lan { probe_interval = "10m" }`
	server := w.soleServer(lenient)
	old, recycled := w.client("web", lenient).plain(), w.client("recycled", lenient).plain()
	w.healthy(server, old, recycled)
	next := old.moved()
	recycled.Kill()
	// Only what consul-init sends is on trial: Consul's own gossip goes to stale addresses too.
	must(t, recycled.Drop(rig.Filter{From: server.Addr}))
	recycled.args = append(recycled.args[:3:3], "-node=neighbour", "-data-dir="+recycled.path("other"))
	theirs := w.node("web", "-retry-join="+recycled.plain().up().Addr.String()).plain()
	recycled.lists("web", gossip.Alive)
	next.prepare().exits(0).logs(handedOver)
	if entry, err := recycled.entry("web"); err != nil || entry.State != gossip.Alive || theirs.Logged("Refuting") {
		t.Errorf("the neighbour's namesake was touched: %+v (%v)", entry, err)
	}
}

func TestKillDuringAHandoverLeavesNothingWorse(t *testing.T) {
	w := newWorld(t)
	server, bystander, n := w.soleServer(), w.client("bystander").plain(), w.client("web").plain()
	w.healthy(server, bystander, n)
	stillHolds, random := bystander.holdsThings(server), rand.New(rand.NewPCG(1, 2))
	for _, state := range []gossip.State{gossip.Alive, gossip.Suspect, gossip.Dead} {
		n = n.moved()
		server.lists("web", state)
		// The config is written just before the handover begins.
		n.run().logs("config written")
		time.Sleep(time.Duration(random.Int64N(int64(20 * time.Millisecond))))
		n.Kill()
		w.until("no member takes the dead agent for alive", func() error {
			for _, member := range []*node{server, bystander} {
				if entry, err := member.entry("web"); err != nil || entry.Running() {
					return fmt.Errorf("%s has %+v (%w)", member.Name, entry, err)
				}
			}
			return nil
		})
		w.healthy(server, bystander, n.run())
	}
	stillHolds()
}

func TestHandoverAmongFiftyAgentsStillHoldsAMinuteLater(t *testing.T) {
	w := newWorldAlone(t)
	// So many agents starve a small machine, which is no reason to suspect one.
	args := []string{"-encrypt=" + rig.NewKey(32), `-hcl=gossip_lan { suspicion_mult = 30 }`}
	servers := w.formed(underRun, args...)
	all := slices.Clone(servers)
	for i := range 48 {
		all = append(all, w.client(fmt.Sprint("worker-", i), args...).plain().up())
	}
	w.healthy(all...)
	for _, i := range []int{len(all) - 1, 2} {
		all[i] = all[i].moved()
		w.publish(all[:3]...)
		all[i].run().logs(handedOver)
		w.healthy(all...)
	}
	w.nobodyRefused(all...)
	// Twice the time in which members swap their whole state, which would bring an old entry back.
	failures := func() (count int) {
		for _, n := range all {
			count += strings.Count(n.Output(), "EventMemberFailed") + strings.Count(n.Output(), "EventMemberLeave")
		}
		return count
	}
	before := failures()
	time.Sleep(time.Minute)
	must(t, rig.Until(10*time.Second, func() error { return rig.Healthy(apis(all)...) }))
	if after := failures(); after != before {
		t.Errorf("%d more members failed or left", after-before)
	}
}
