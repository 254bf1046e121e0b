//go:build linux

package entrypoint

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestEntrypointDropsPrivileges(t *testing.T) {
	e2e.NeedsUsers(t)
	c := newContainer(e2e.NewWorld(t), "CONSUL_LOCAL_CONFIG={}", "CONSUL_ALLOW_PRIVILEGED_PORTS=")
	c.User = &syscall.Credential{Groups: []uint32{0, 6, 4242}}
	c.enter("agent", "-dns-port=53").WaitUp()
	for field, want := range map[string]string{
		"Uid": "100 100 100 100", "Gid": "1000 1000 1000 1000", "Groups": "1000 1200 4242", "CapPrm": "0000000000000400",
	} {
		if got := c.status(field); got != want {
			t.Errorf("%s is %q, want %q", field, got, want)
		}
	}
	for name, want := range map[string][2]int{
		"data":              {100, 1000},
		"config":            {100, 1000},
		"config/local.json": {100, 1000},
		"data/node-id":      {100, 1000},
		"config/quiet.hcl":  {0, 0},
	} {
		if got := c.Owner(name); got != want {
			t.Errorf("%s belongs to %v, want %v", name, got, want)
		}
	}
	c.Stop()

	c.Env = append(c.Env[:4:4], "CONSUL_UID=200", "CONSUL_GID=certs", "CONSUL_DATA_DIR="+c.Path("fresh"))
	if c.World.ExitCode(c.enter("agent", "-dns-port=53").WaitLog("bind: permission denied").Process) != 1 {
		t.Error("it bound a low port without being allowed to")
	}
	if got := c.Owner("fresh/node-id"); got != [2]int{200, 1200} {
		t.Errorf("the ID belongs to %v", got)
	}
	c.enter("id", "-u").Exits(0, "0")
	// The key file is read with the agent's rights, not root's.
	e2e.Must(t, os.WriteFile(c.Path("key"), []byte(rig.NewKey(32)), 0o600))
	c.Env = append(c.Env, "CONSUL_INIT_GOSSIP_KEY_FILE="+c.Path("key"))
	c.enter("agent").Exits(78, "permission denied")
}

func TestEntrypointStartsAsAnotherUser(t *testing.T) {
	e2e.NeedsUsers(t)
	c := newContainer(e2e.NewWorld(t))
	e2e.Must(t, errors.Join(os.Chown(c.DataDir, 0, 4242), os.Chmod(c.DataDir, 0o770)))
	c.User = &syscall.Credential{Uid: 300, Gid: 300, Groups: []uint32{4242}}
	c.enter("agent").WaitUp()
	if c.status("Groups") != "4242" || c.Owner("data") != [2]int{0, 4242} || c.Owner("config") != [2]int{0, 0} {
		t.Errorf("groups are %q, and the data directory belongs to %v", c.status("Groups"), c.Owner("data"))
	}
}
