//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

// rotationSteps returns the commands of docs/key-rotation.md, so that the page cannot go stale.
func rotationSteps(t *testing.T) (steps []string) {
	t.Helper()
	page, err := os.ReadFile("../../docs/key-rotation.md")
	must(t, err)
	for _, block := range strings.Split(string(page), "```sh\n")[1:] {
		commands, _, _ := strings.Cut(block, "```")
		steps = append(steps, commands)
	}
	if len(steps) != 5 {
		t.Fatalf("the page has %d steps", len(steps))
	}
	return steps
}

// rotation is a cluster whose agents share one key file, as pods share a Secret.
type rotation struct {
	*world
	operator *node
	running  []*node
}

func (r *rotation) start(n *node) *node {
	r.t.Helper()
	// The name lists everybody, so that everybody hears of it at first hand. One that
	// misses the gossip of a return goes on telling the others of the leave, with plain Consul too.
	r.publish(r.running...)
	n.run("--gossip-key-file=" + r.operator.path("gossip.key")).up()
	r.running = append(r.running, n)
	var agents []rig.API
	for _, member := range r.running {
		agents = append(agents, member.api())
	}
	r.until(n.Name+" has joined", func() error { return rig.Joined(agents...) })
	return n
}

func (r *rotation) stop(n *node) *node {
	n.stop()
	r.running = slices.DeleteFunc(r.running, func(member *node) bool { return member == n })
	return n
}

// take repeats a step until it succeeds, as the page says to.
func (r *rotation) take(step string) {
	r.t.Helper()
	r.until("the step succeeds", func() error {
		if r.exitCode(r.operator.start("sh", "-ec", step).Process) != 0 {
			return errors.New(r.operator.Output())
		}
		return nil
	})
}

func TestNewAgentsJoinAtEveryStepOfAKeyRotation(t *testing.T) {
	w := newWorld(t)
	first := w.node("server-0", "-server", "-bootstrap")
	r := &rotation{world: w, operator: w.bare("operator")}
	r.operator.env = []string{"PATH=" + filepath.Dir(tools.Consul) + ":/usr/bin:/bin", "CONSUL_HTTP_ADDR=" + first.Addr.String() + ":8500"}
	r.operator.write("gossip.key", rig.NewKey(32))
	r.start(first)
	restarting := r.start(w.client("restarting"))
	absent := r.stop(r.start(w.client("absent")))

	for i, step := range rotationSteps(t) {
		r.take(step)
		r.start(w.client(fmt.Sprint("client-after-", i+1)))
		// A server has a second keyring, for the WAN pool. Each of the two keys is in use for one of these.
		if i+1 == 1 || i+1 == 3 {
			r.start(w.client(fmt.Sprint("server-after-", i+1), "-server"))
		}
		r.start(r.stop(restarting))
	}

	absent.run("--gossip-key-file=" + r.operator.path("gossip.key")).logs("rejects the key").up().stop()
	must(t, os.Remove(absent.path("data/serf/local.keyring")))
	r.start(absent)

	want := strings.TrimSpace(r.operator.read("new.key"))
	w.until("the LAN and WAN pools hold the new key alone", func() error {
		pools, err := first.api().Operator().KeyringList(nil)
		if err != nil {
			return err
		}
		for _, pool := range pools {
			if members := map[bool]int{true: 3, false: len(r.running)}[pool.WAN]; len(pools) != 2 || len(pool.Keys) != 1 || pool.Keys[want] != members {
				return fmt.Errorf("%d pools, and one has %+v", len(pools), *pool)
			}
		}
		return nil
	})
}
