//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

func procFile(n *node, name string) string { return fmt.Sprintf("/proc/%d/%s", n.PID(), name) }

func (n *node) argv() []string {
	return strings.Split(strings.TrimSuffix(n.read(procFile(n, "cmdline")), "\x00"), "\x00")
}

func TestRunIsARealExec(t *testing.T) {
	w := newWorld(t)
	n := w.node("worker-1", "-pid-file=consul.pid").run().up()
	want := slices.Concat([]string{tools.Consul, "agent", "-config-file=" + n.out()}, n.args)
	if got := n.argv(); !slices.Equal(got, want) || n.read("consul.pid") != fmt.Sprint(n.PID()) {
		t.Fatalf("process %d runs %q, and Consul is %s", n.PID(), got, n.read("consul.pid"))
	}
	n.Signal(syscall.SIGHUP)
	n.logs("hangup")
	n.Signal(syscall.SIGINT)
	n.exits(0)

	// A key that only Consul can judge ends in Consul's own exit code.
	n.args = append(n.args, "-hcl=from_the_future = true")
	n.run().logs("invalid config key").exits(1)
}

// The rig asks for SIGKILL when it dies. That setting belongs to one thread, and any thread may exec.
func TestParentDeathSignalSurvivesTheExec(t *testing.T) {
	w := newWorld(t)
	n := w.client("worker-1")
	w.publish(w.bare("down"))
	standIn := n.write("consul", "#!/bin/sh\nexec setpriv --dump\n")
	must(t, os.Chmod(standIn, 0o755))
	for range 10 {
		n.start(slices.Concat([]string{tools.ConsulInit, "run", "--streak=3", "--", standIn, "agent"}, n.args)...).logs("Parent death signal: KILL").exits(0)
	}
}

func TestSignalEndsTheWait(t *testing.T) {
	w := newWorld(t)
	w.DNS.Serve(rig.Silent)
	n := w.servers()[0]
	before := n.files()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		n.run().logs("waiting for peers").Signal(signal)
		n.exits(128+int(signal), "stopped by signal")
	}
	if !slices.Equal(n.files(), before) {
		t.Error("it wrote something")
	}
}

func TestDevAgentPassesStraightThrough(t *testing.T) {
	w := newWorld(t)
	n := w.bare("dev")
	n.args = []string{"-dev", "-retry-join=nowhere", rig.QuietAndQuick}
	if got := n.run().up().argv(); !slices.Equal(got[2:], n.args) {
		t.Errorf("it runs %q", got)
	}
}

func TestUsersSettingsBeatTheGeneratedConfig(t *testing.T) {
	w := newWorld(t)
	n := w.node("worker-1", "-config-format=hcl")
	// One list of arguments, which already names the file, serves both containers.
	n.args = append(n.args, "-config-file="+n.out(), "-config-file="+n.write("mine", `retry_interval = "7s"`))
	n.prepare().exits(0).plain().up()
	if got := n.debugConfig().RetryJoinIntervalLAN; got != "7s" {
		t.Errorf("retry_interval is %s", got)
	}
	n.stop()
	n.write(n.out(), `{"encrypt": "junk", "retry_join": ["stale"]}`)
	if got := n.run().up().generated(); got.Encrypt != "" || len(got.RetryJoin) > 0 {
		t.Errorf("the generated config was read back: %v", got)
	}
}

func TestInstalledCopyRunsAnAgent(t *testing.T) {
	w := newWorld(t)
	n := w.node("worker-1")
	for range 2 {
		n.start(tools.ConsulInit, "install", n.path("shared/bin")).exits(0)
	}
	if info, err := os.Stat(n.path("shared/bin/consul-init")); err != nil || info.Mode() != 0o755 {
		t.Fatalf("the copy is %v (%v)", info, err)
	}
	n.start(append([]string{n.path("shared/bin/consul-init")}, n.wrapped("run")[1:]...)...).up()
	n.mount("locked", syscall.MS_RDONLY, "")
	n.start(tools.ConsulInit, "install", n.path("locked")).exits(73, "read-only", "writable volume")
}

// mount puts a tmpfs at name, for this host alone.
func (n *node) mount(name string, flags uintptr, options string) {
	n.w.t.Helper()
	must(n.w.t, os.MkdirAll(n.path(name), 0o755))
	must(n.w.t, n.Do(func() error { return syscall.Mount("tmpfs", n.path(name), "tmpfs", flags, options) }))
}
