//go:build linux

package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// voterProbe keeps its state in the node's directory, as a pod does in /tmp.
func (n *node) voterProbe(env []string, flags ...string) *node {
	return n.tool(env, append([]string{"probe", "--voter", "--grace=1h", probeTimeout}, flags...)...)
}

// ends repeats a command until it exits with code and has printed words.
func (w *world) ends(code int, start func() *node, words ...string) {
	w.t.Helper()
	w.slowly(fmt.Sprintf("it exits with %d and says %q", code, words), func() error {
		if n := start(); w.exitCode(n.Process) != code || !holdsAll(n.Output(), words...) {
			return fmt.Errorf("not yet: %s", n.Output())
		}
		return nil
	})
}

// slowly is until for a condition that starts a process.
func (w *world) slowly(what string, condition func() error) {
	w.t.Helper()
	if err := rig.Poll(patience, 500*time.Millisecond, condition); err != nil {
		w.t.Fatalf("waiting until %s: %v", what, err)
	}
}

func TestProbeVoter(t *testing.T) {
	w := newWorld(t)
	first := w.soleServer(`-hcl=autopilot { server_stabilization_time = "1h" }`)
	w.ends(0, func() *node { return first.voterProbe(nil) })

	second, client := w.client("server-1", "-server").plain(), w.client("worker-1").plain()
	w.ends(1, func() *node { return second.voterProbe(nil) }, "autopilot has not promoted it", "consul-init doctor")
	w.ends(0, func() *node { return second.tool(nil, "probe", probeTimeout, "--grace=1h") })
	second.voterProbe(nil).exits(1, "does not vote yet")
	w.ends(0, func() *node { return client.voterProbe(nil) })

	// The grace covers a voter's stall, and a client's absence, as without --voter.
	first.Signal(syscall.SIGSTOP)
	first.voterProbe(nil, "--timeout=200ms").exits(0, "within the grace period")
	second.Signal(syscall.SIGSTOP)
	client.tool(nil, "probe").exits(1, "cannot reach a server", "consul-init doctor")
	client.Kill()
	client.voterProbe(nil).exits(0, "within the grace period")

	// It does not cover a server that never voted, nor the next run of one that did.
	second.Kill()
	second.voterProbe(nil).exits(1, "does not answer")
	first.Kill()
	first.voterProbe(nil).exits(1, "does not answer")
	first.plain().Signal(syscall.SIGSTOP)
	first.voterProbe(nil, "--timeout=200ms").exits(1)
	first.Signal(syscall.SIGCONT)
	w.ends(0, func() *node { return first.voterProbe(nil) })

	kept := first.write("notes", "mine")
	first.voterProbe(nil, "--state-file="+kept).exits(0, "--grace has no effect", "holds something else")
	if first.read(kept) != "mine" {
		t.Error("the probe replaced a file that is not its own")
	}
}
