//go:build linux

package entrypoint

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestEntrypointBuildsTheAgentCommand(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	c := newContainer(w, stayRoot, "CONSUL_BIND_INTERFACE=eth0", "CONSUL_CLIENT=-client=0.0.0.0",
		"CONSUL_CLIENT_INTERFACE=ignored",
		`CONSUL_LOCAL_CONFIG={"node_meta": {"motto": "$(not a shell) \\n"}}`, "CONSUL_INIT_STREAK=2")
	w.WaitHealthy(server, c.enter("agent", "-retry-join", e2e.Service).WaitLog("streak=2"))
	want := []string{"consul", "agent", "-config-file=" + c.ConfigPath(),
		"-retry-join=" + server.Addr.String() + ":8301", "-data-dir=" + c.DataDir, "-config-dir=" + c.Path("config"),
		"-bind=" + c.Addr.String(), "-client=0.0.0.0", "-retry-join", e2e.Service}
	got := c.Argv()
	if !slices.Equal(got, want) || c.DebugConfig().NodeMeta["motto"] != `$(not a shell) \n` || c.ID() != c.DerivedID() {
		t.Errorf("it runs %q with %v", got, c.DebugConfig().NodeMeta)
	}
	c.Stop()

	c.enter("consul", "agent", "-data-dir=other", rig.QuietAndQuick).WaitUp()
	want = []string{"consul", "agent", "-config-file=other/consul-init/agent.json", "-data-dir=other", rig.QuietAndQuick}
	if got := c.Argv(); !slices.Equal(got, want) {
		t.Errorf("`consul agent` runs %q", got)
	}
}

func TestEntrypointPassesOtherCommandsOn(t *testing.T) {
	c := newContainer(e2e.NewWorld(t), stayRoot)
	c.enter("version").WaitLog("Consul v").Exits(0)
	c.enter("--version").WaitLog("Consul v").Exits(0)
	c.enter("keygen").Exits(0, "=")
	c.enter("members").Exits(1, "127.0.0.1:8500")
	c.enter("sh", "-c", `echo "$0" "$1"; exit 3`, "--", "a  b").Exits(3, "-- a  b")
	c.Launch(e2e.Tools.ConsulInit, "entrypoint", "echo", "--help", "me").Exits(0, "--help me")
	c.enter("no-such-program").Exits(127, "no-such-program")
	c.enter("agent", "-dev").WaitUp()
}

func TestEntrypointBadInput(t *testing.T) {
	t.Parallel()
	for name, bad := range map[string]struct {
		env   string
		setUp func(container)
		code  int
		says  []string
	}{
		"no such interface": {
			env:  "CONSUL_BIND_INTERFACE=eth9",
			code: 78,
			says: []string{"CONSUL_BIND_INTERFACE", "eth9", "eth0 (10.77."},
		},
		"interface with no IPv4": {
			env:   "CONSUL_CLIENT_INTERFACE=idle",
			setUp: func(c container) { c.addIdleInterface() },
			code:  78,
			says:  []string{"has no IPv4 address"},
		},
		"invalid local config": {
			env:  `CONSUL_LOCAL_CONFIG={"encrypt": secret}`,
			code: 78,
			says: []string{"CONSUL_LOCAL_CONFIG", "line 1"},
		},
		"read-only config": {
			env:   "CONSUL_LOCAL_CONFIG={}",
			setUp: func(c container) { c.Mount("config", syscall.MS_RDONLY, "") },
			code:  73,
			says:  []string{"local.json", "CONSUL_CONFIG_DIR"},
		},
		"read-only data": {
			setUp: func(c container) { c.Mount("data", syscall.MS_RDONLY, "") },
			code:  78,
			says:  []string{"read-only", "writable volume"},
		},
		"no consul":    {env: "PATH=/nowhere", code: 127, says: []string{`"consul" was not found`}},
		"bad variable": {env: "CONSUL_INIT_STREAK=ten", code: 64, says: []string{"CONSUL_INIT_STREAK"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newContainer(e2e.NewWorld(t), stayRoot)
			if bad.env != "" {
				c.Env = append(c.Env, bad.env)
			}
			if bad.setUp != nil {
				bad.setUp(c)
			}
			log := c.terminationLog()
			c.enter("agent").Exits(bad.code, bad.says...)
			message := c.ReadFile(log)
			if !e2e.HoldsAll(message, bad.says...) || strings.Count(message, "\n") != 1 || c.Logged("secret") {
				t.Errorf("the termination message is %q", message)
			}
			if _, err := os.Stat(c.Path("config/local.json")); err == nil {
				t.Error("local.json was written")
			}
		})
	}
}

func TestFailureBesideTheAgentLeavesItsTerminationMessage(t *testing.T) {
	c := newContainer(e2e.NewWorld(t))
	log := c.terminationLog()
	c.Tool(nil, "wait", "--timeout=100ms").Exits(69)
	if message := c.ReadFile(log); message != "" {
		t.Errorf("wait wrote %q", message)
	}
	c.Tool(nil, "run", "--", e2e.Tools.Consul, "agent").Exits(78)
	if message := c.ReadFile(log); !strings.Contains(message, "data-dir") {
		t.Errorf("run wrote %q", message)
	}
}
