//go:build linux

package run

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestRunIsARealExec(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("worker-1", "-pid-file=consul.pid").Run().WaitUp()
	want := slices.Concat([]string{e2e.Tools.Consul, "agent", "-config-file=" + n.ConfigPath()}, n.Args)
	if got := n.Argv(); !slices.Equal(got, want) || n.ReadFile("consul.pid") != fmt.Sprint(n.PID()) {
		t.Fatalf("process %d runs %q, and Consul is %s", n.PID(), got, n.ReadFile("consul.pid"))
	}
	n.Signal(syscall.SIGHUP)
	n.WaitLog("hangup")
	n.Signal(syscall.SIGINT)
	n.Exits(0)

	// A key that only Consul can judge ends in Consul's own exit code.
	n.Args = append(n.Args, "-hcl=from_the_future = true")
	n.Run().WaitLog("invalid config key").Exits(1)
}

// The rig asks for SIGKILL when it dies. That setting belongs to one thread, and any thread may exec.
func TestParentDeathSignalSurvivesTheExec(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Client("worker-1")
	w.Publish(w.Bare("down"))
	standIn := n.WriteFile("consul", "#!/bin/sh\nexec setpriv --dump\n")
	e2e.Must(t, os.Chmod(standIn, 0o755))
	for range 10 {
		n.Launch(slices.Concat([]string{e2e.Tools.ConsulInit, "run", "--streak=3", "--", standIn, "agent"},
			n.Args)...).WaitLog("Parent death signal: KILL").Exits(0)
	}
}

func TestDevAgentPassesStraightThrough(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Bare("dev")
	n.Args = []string{"-dev", "-retry-join=nowhere", rig.QuietAndQuick}
	if got := n.Run().WaitUp().Argv(); !slices.Equal(got[2:], n.Args) {
		t.Errorf("it runs %q", got)
	}
}

func TestInstalledCopyRunsAnAgent(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("worker-1")
	for range 2 {
		n.Launch(e2e.Tools.ConsulInit, "install", n.Path("shared/bin")).Exits(0)
	}
	if info, err := os.Stat(n.Path("shared/bin/consul-init")); err != nil || info.Mode() != 0o755 {
		t.Fatalf("the copy is %v (%v)", info, err)
	}
	n.Launch(append([]string{n.Path("shared/bin/consul-init")}, n.Wrapped("run")[1:]...)...).WaitUp()
	n.Mount("locked", syscall.MS_RDONLY, "")
	n.Launch(e2e.Tools.ConsulInit, "install", n.Path("locked")).Exits(73, "read-only", "writable volume")
}

func TestConfigOnStandardInput(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		// Without these settings it would be a client that cannot bootstrap, on a port that is in use.
		n := w.Node("host", "-config-format=json", "-config-file=/dev/stdin", "-bootstrap")
		n.Listen(8600)
		file, err := os.Open(n.WriteFile("in", `{"server": true, "ports": {"dns": 9600}}`))
		e2e.Must(w.T, err)
		defer file.Close()
		n.Stdin = file
		start(n)
		w.WaitHealthy(n)

		// Newer versions read their config twice, and find a pipe empty the second time. Junk shows that they got the first.
		piped := w.Node("piped", "-config-format=json", "-config-file=/dev/stdin")
		piped.Stdin = strings.NewReader(`{"only_consul_reads_this": 1}`)
		start(piped)
		piped.WaitLog("invalid config key only_consul_reads_this")
		piped.Stdin = strings.NewReader("{}")
		start(piped)
		if piped.WaitUp().Logged("node ID settled") || n.Logged("node ID settled") {
			w.T.Error("something was decided without the config")
		}
	})
}
