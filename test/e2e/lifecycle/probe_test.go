//go:build linux

package lifecycle

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestProbeGraceIsJudgedByTime(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun)
	n := servers[0]
	state := servers[0].Path("state")
	probe := func() *e2e.Node { return n.Tool(nil, "probe", e2e.ProbeTimeout, "--grace=1h", "--state-file="+state) }
	probe().Exits(0)
	n.Tool(nil, "probe", e2e.ProbeTimeout, "--grace=1h").Exits(0)
	for _, n := range servers[1:] {
		n.Kill()
	}
	w.Until("the leader is lost", func() error {
		lost := n.Tool(nil, "probe", e2e.ProbeTimeout)
		if w.ExitCode(lost.Process) != 1 || !lost.Logged("knows no leader") {
			return fmt.Errorf("not yet: %s", lost.Output())
		}
		return nil
	})
	n.Tool(nil, "probe", e2e.ProbeTimeout, "--grace=1h").Exits(0, "within the grace period")
	lastSeen := time.Now().Add(-59 * time.Minute).Truncate(time.Second)
	e2e.Must(t, os.Chtimes(state, lastSeen, lastSeen))
	for range 20 {
		probe().Exits(0, "within the grace period")
	}
	if info, err := os.Stat(state); err != nil || !info.ModTime().Equal(lastSeen) {
		t.Fatalf("extra calls moved the time (%v)", err)
	}
	e2e.Must(t, os.Chtimes(state, lastSeen, lastSeen.Add(-2*time.Minute)))
	probe().Exits(1, "knows no leader")
	e2e.Must(t, os.Remove(state))
	probe().Exits(1, "knows no leader")
}

// voterProbe keeps its state in the node's directory, as a pod does in /tmp.
func voterProbe(n *e2e.Node, env []string, flags ...string) *e2e.Node {
	return n.Tool(env, append([]string{"probe", "--voter", "--grace=1h", e2e.ProbeTimeout}, flags...)...)
}

func TestProbeVoter(t *testing.T) {
	w := e2e.NewWorld(t)
	first := w.SoleServer(`-hcl=autopilot { server_stabilization_time = "1h" }`)
	w.RepeatUntil(0, func() *e2e.Node { return voterProbe(first, nil) })

	second := w.Client("server-1", "-server").Plain()
	client := w.Client("worker-1").Plain()
	w.RepeatUntil(1, func() *e2e.Node {
		return voterProbe(second, nil)
	}, "autopilot has not promoted it", "consul-init doctor")
	w.RepeatUntil(0, func() *e2e.Node { return second.Tool(nil, "probe", e2e.ProbeTimeout, "--grace=1h") })
	voterProbe(second, nil).Exits(1, "does not vote yet")
	w.RepeatUntil(0, func() *e2e.Node { return voterProbe(client, nil) })

	// The grace covers a voter's stall, and a client's absence, as without --voter.
	first.Signal(syscall.SIGSTOP)
	voterProbe(first, nil, "--timeout=200ms").Exits(0, "within the grace period")
	second.Signal(syscall.SIGSTOP)
	client.Tool(nil, "probe").Exits(1, "cannot reach a server", "consul-init doctor")
	client.Kill()
	voterProbe(client, nil).Exits(0, "within the grace period")

	// It does not cover a server that never voted, nor the next run of one that did.
	second.Kill()
	voterProbe(second, nil).Exits(1, "does not answer")
	first.Kill()
	voterProbe(first, nil).Exits(1, "does not answer")
	first.Plain().Signal(syscall.SIGSTOP)
	voterProbe(first, nil, "--timeout=200ms").Exits(1)
	first.Signal(syscall.SIGCONT)
	w.RepeatUntil(0, func() *e2e.Node { return voterProbe(first, nil) })

	kept := first.WriteFile("notes", "mine")
	voterProbe(first, nil, "--state-file="+kept).Exits(0, "--grace has no effect", "holds something else")
	if first.ReadFile(kept) != "mine" {
		t.Error("the probe replaced a file that is not its own")
	}
}

func TestARefusedAgentIsNotReady(t *testing.T) {
	t.Parallel()
	for name, words := range map[string]string{
		"namesake": "its name belongs to the live agent",
		"clone":    "one is a clone of the other",
	} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			server := w.SoleServer()
			first := w.Client("web").Run()
			w.WaitHealthy(server, first)
			second := w.Client("web")
			if name == "clone" {
				first.Remembers(server)
				second.Launch("cp", "-Rp", first.DataDir, second.DataDir).Exits(0)
				second.Finds("node-id", "warn", "is a clone of the one at "+first.Addr.String())
			}
			second.Plain().WaitUp()
			w.RepeatUntil(1, func() *e2e.Node {
				return second.Tool(nil, "probe", e2e.ProbeTimeout)
			}, "is no member", first.Addr.String())
			w.RepeatUntil(69, func() *e2e.Node { return second.Tool(nil, "wait", "--timeout=2s") }, "is no member")
			second.DoctorSays(78, "name-taken", words)
			w.RepeatUntil(0, func() *e2e.Node { return first.Tool(nil, "probe", e2e.ProbeTimeout) })
		})
	}
}

func TestVoterThatGossipsWithNobodyIsNotReady(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.AsPlainConsul, "-hcl=autopilot { cleanup_dead_servers = false }")
	w.LeaderFirst(servers)
	cutOff := servers[2]
	cutOff.Kill()
	for _, n := range servers {
		for _, peer := range servers {
			if n == cutOff || peer == cutOff {
				e2e.Must(t, n.Drop(rig.Filter{From: peer.Addr, Protocol: "tcp", Port: 8301}))
				e2e.Must(t, n.Drop(rig.Filter{From: peer.Addr, Protocol: "udp", Port: 8301}))
			}
		}
	}
	cutOff.Plain().WaitUp()
	w.Until("it follows the leader", func() error {
		if leader, err := cutOff.API().Status().Leader(); leader != netip.AddrPortFrom(servers[0].Addr, 8300).String() {
			return errors.Join(errors.New("not yet"), err)
		}
		return nil
	})
	if _, err := cutOff.API().KV().Put(&api.KVPair{Key: "key"}, nil); err == nil {
		t.Fatal("a write through it succeeds")
	}
	voterProbe(cutOff, nil).Exits(1, "cannot pass writes on")
}
