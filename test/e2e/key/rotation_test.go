//go:build linux

package key

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// rotationSteps returns the commands of docs/key-rotation.md, so that the page cannot go stale.
func rotationSteps(t *testing.T) (steps []string) {
	t.Helper()
	page, err := os.ReadFile("../../../docs/key-rotation.md")
	e2e.Must(t, err)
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
	*e2e.World
	operator *e2e.Node
	running  []*e2e.Node
}

func (r *rotation) start(n *e2e.Node) *e2e.Node {
	r.T.Helper()
	// The name lists everybody, so that everybody hears of it at first hand. One that
	// misses the gossip of a return goes on telling the others of the leave, with plain Consul too.
	r.Publish(r.running...)
	n.Run("--gossip-key-file=" + r.operator.Path("gossip.key")).WaitUp()
	r.running = append(r.running, n)
	var agents []rig.API
	for _, member := range r.running {
		agents = append(agents, member.API())
	}
	r.Until(n.Name+" has joined", func() error { return rig.Joined(agents...) })
	return n
}

func (r *rotation) stop(n *e2e.Node) *e2e.Node {
	n.Stop()
	r.running = slices.DeleteFunc(r.running, func(member *e2e.Node) bool { return member == n })
	return n
}

// take repeats a step until it succeeds, as the page says to.
func (r *rotation) take(step string) {
	r.T.Helper()
	r.Until("the step succeeds", func() error {
		if r.ExitCode(r.operator.Launch("sh", "-ec", step).Process) != 0 {
			return errors.New(r.operator.Output())
		}
		return nil
	})
}

func TestNewAgentsJoinAtEveryStepOfAKeyRotation(t *testing.T) {
	w := e2e.NewWorld(t)
	first := w.Node("server-0", "-server", "-bootstrap")
	r := &rotation{World: w, operator: w.Bare("operator")}
	r.operator.Env = []string{
		"PATH=" + filepath.Dir(e2e.Tools.Consul) + ":/usr/bin:/bin", "CONSUL_HTTP_ADDR=" + first.Addr.String() + ":8500",
	}
	r.operator.WriteFile("gossip.key", rig.NewKey(32))
	r.start(first)
	restarting := r.start(w.Client("restarting"))
	absent := r.stop(r.start(w.Client("absent")))

	for i, step := range rotationSteps(t) {
		r.take(step)
		r.start(w.Client(fmt.Sprint("client-after-", i+1)))
		// A server has a second keyring, for the WAN pool. Each of the two keys is in use for one of these.
		if i+1 == 1 || i+1 == 3 {
			r.start(w.Client(fmt.Sprint("server-after-", i+1), "-server"))
		}
		r.start(r.stop(restarting))
	}

	absent.Run("--gossip-key-file=" + r.operator.Path("gossip.key")).WaitLog("rejects the key").WaitUp().Stop()
	e2e.Must(t, os.Remove(absent.Path("data/serf/local.keyring")))
	r.start(absent)

	want := strings.TrimSpace(r.operator.ReadFile("new.key"))
	w.Until("the LAN and WAN pools hold the new key alone", func() error {
		pools, err := first.API().Operator().KeyringList(nil)
		if err != nil {
			return err
		}
		for _, pool := range pools {
			members := len(r.running)
			if pool.WAN {
				members = 3
			}
			if len(pools) != 2 || len(pool.Keys) != 1 || pool.Keys[want] != members {
				return fmt.Errorf("%d pools, and one has %+v", len(pools), *pool)
			}
		}
		return nil
	})
}
