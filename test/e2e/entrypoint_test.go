//go:build linux

package e2e

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/test/rig"
)

// container lays a node out like the official image.
type container struct{ *node }

func (w *world) container(env ...string) container {
	w.t.Helper()
	n := w.bare("worker-1")
	n.write("config/quiet.hcl", "disable_update_check = true")
	must(w.t, errors.Join(os.Mkdir(n.data, 0o755), os.Mkdir(n.path("bin"), 0o755), os.Symlink(tools.ConsulInit, n.path("bin/docker-entrypoint.sh"))))
	must(w.t, os.Symlink(tools.Consul, n.path("bin/consul")))
	must(w.t, n.Cover("/etc/passwd", "root:x:0:0::/root:/bin/sh\nconsul:x:100:1000::/home/consul:/bin/false\n"))
	must(w.t, n.Cover("/etc/group", "root:x:0:root\ndisk:x:6:root\nconsul:x:1000:\ncerts:x:1200:consul\n"))
	n.env = append([]string{"PATH=" + n.path("bin") + ":/usr/bin:/bin", "CONSUL_DATA_DIR=" + n.data, "CONSUL_CONFIG_DIR=" + n.path("config")}, env...)
	return container{n}
}

func (c container) enter(args ...string) *node {
	return c.start(append([]string{c.path("bin/docker-entrypoint.sh")}, args...)...)
}

func (c container) status(field string) string {
	_, rest, _ := strings.Cut(c.read(procFile(c.node, "status")), "\n"+field+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Join(strings.Fields(line), " ")
}

func (n *node) owner(name string) [2]int {
	n.w.t.Helper()
	info, err := os.Stat(n.path(name))
	must(n.w.t, err)
	uid, gid := safefile.Owner(info)
	return [2]int{uid, gid}
}

const stayRoot = "CONSUL_DISABLE_PERM_MGMT="

func TestEntrypointBuildsTheAgentCommand(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	c := w.container(stayRoot, "CONSUL_BIND_INTERFACE=eth0", "CONSUL_CLIENT=-client=0.0.0.0", "CONSUL_CLIENT_INTERFACE=ignored",
		`CONSUL_LOCAL_CONFIG={"node_meta": {"motto": "$(not a shell) \\n"}}`, "CONSUL_INIT_STREAK=2")
	w.healthy(server, c.enter("agent", "-retry-join", service).logs("streak=2"))
	want := []string{"consul", "agent", "-config-file=" + c.out(), "-retry-join=" + server.Addr.String() + ":8301", "-data-dir=" + c.data, "-config-dir=" + c.path("config"),
		"-bind=" + c.Addr.String(), "-client=0.0.0.0", "-retry-join", service}
	if got := c.argv(); !slices.Equal(got, want) || c.debugConfig().NodeMeta["motto"] != `$(not a shell) \n` || c.id() != c.derivedID() {
		t.Errorf("it runs %q with %v", got, c.debugConfig().NodeMeta)
	}
	c.stop()

	c.enter("consul", "agent", "-data-dir=other", rig.QuietAndQuick).up()
	want = []string{"consul", "agent", "-config-file=other/consul-init/agent.json", "-data-dir=other", rig.QuietAndQuick}
	if got := c.argv(); !slices.Equal(got, want) {
		t.Errorf("`consul agent` runs %q", got)
	}
}

func TestEntrypointPassesOtherCommandsOn(t *testing.T) {
	c := newWorld(t).container(stayRoot)
	c.enter("version").logs("Consul v").exits(0)
	c.enter("--version").logs("Consul v").exits(0)
	c.enter("keygen").exits(0, "=")
	c.enter("members").exits(1, "127.0.0.1:8500")
	c.enter("sh", "-c", `echo "$0" "$1"; exit 3`, "--", "a  b").exits(3, "-- a  b")
	c.start(tools.ConsulInit, "entrypoint", "echo", "--help", "me").exits(0, "--help me")
	c.enter("no-such-program").exits(127, "no-such-program")
	c.enter("agent", "-dev").up()
}

func TestEntrypointDropsPrivileges(t *testing.T) {
	needsUsers(t)
	c := newWorld(t).container("CONSUL_LOCAL_CONFIG={}", "CONSUL_ALLOW_PRIVILEGED_PORTS=")
	c.user = &syscall.Credential{Groups: []uint32{0, 6, 4242}}
	c.enter("agent", "-dns-port=53").up()
	for field, want := range map[string]string{
		"Uid": "100 100 100 100", "Gid": "1000 1000 1000 1000", "Groups": "1000 1200 4242", "CapPrm": "0000000000000400",
	} {
		if got := c.status(field); got != want {
			t.Errorf("%s is %q, want %q", field, got, want)
		}
	}
	for name, want := range map[string][2]int{
		"data": {100, 1000}, "config": {100, 1000}, "config/local.json": {100, 1000}, "data/node-id": {100, 1000}, "config/quiet.hcl": {0, 0},
	} {
		if got := c.owner(name); got != want {
			t.Errorf("%s belongs to %v, want %v", name, got, want)
		}
	}
	c.stop()

	c.env = append(c.env[:4:4], "CONSUL_UID=200", "CONSUL_GID=certs", "CONSUL_DATA_DIR="+c.path("fresh"))
	if c.w.exitCode(c.enter("agent", "-dns-port=53").logs("bind: permission denied").Process) != 1 {
		t.Error("it bound a low port without being allowed to")
	}
	if got := c.owner("fresh/node-id"); got != [2]int{200, 1200} {
		t.Errorf("the ID belongs to %v", got)
	}
	c.enter("id", "-u").exits(0, "0")
	// The key file is read with the agent's rights, not root's.
	must(t, os.WriteFile(c.path("key"), []byte(rig.NewKey(32)), 0o600))
	c.env = append(c.env, "CONSUL_INIT_GOSSIP_KEY_FILE="+c.path("key"))
	c.enter("agent").exits(78, "permission denied")
}

func TestEntrypointStartsAsAnotherUser(t *testing.T) {
	needsUsers(t)
	c := newWorld(t).container()
	must(t, errors.Join(os.Chown(c.data, 0, 4242), os.Chmod(c.data, 0o770)))
	c.user = &syscall.Credential{Uid: 300, Gid: 300, Groups: []uint32{4242}}
	c.enter("agent").up()
	if c.status("Groups") != "4242" || c.owner("data") != [2]int{0, 4242} || c.owner("config") != [2]int{0, 0} {
		t.Errorf("groups are %q, and the data directory belongs to %v", c.status("Groups"), c.owner("data"))
	}
}

// The official script redirects into local.json as root, so it starts in all of these.
func TestEntrypointWritesALocalConfigThatCannotBeReplaced(t *testing.T) {
	t.Parallel()
	const longerThanTheNew = `{"node_meta": {"written": "by an earlier start of this container"}}`
	bind := func(c container) string {
		outside, inside := c.write("outside.json", longerThanTheNew), c.write("config/local.json", "")
		must(c.w.t, c.Do(func() error { return syscall.Mount(outside, inside, "", syscall.MS_BIND, "") }))
		return outside
	}
	makeConfigReadOnly := func(c container) {
		must(c.w.t, c.Do(func() error {
			return errors.Join(
				syscall.Mount(c.path("config"), c.path("config"), "", syscall.MS_BIND|syscall.MS_REC, ""),
				unix.MountSetattr(unix.AT_FDCWD, c.path("config"), 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
		}))
	}
	for name, setUp := range map[string]func(*container) (written string){
		"bind mount": func(c *container) string { return bind(*c) },
		"bind mount that only root may write": func(c *container) string {
			needsUsers(c.w.t)
			c.env = slices.DeleteFunc(c.env, func(v string) bool { return v == stayRoot })
			return bind(*c)
		},
		"bind mount in a read-only directory": func(c *container) string {
			defer makeConfigReadOnly(*c)
			return bind(*c)
		},
		"link out of a read-only directory": func(c *container) string {
			must(c.w.t, os.Symlink(c.path("outside.json"), c.path("config/local.json")))
			makeConfigReadOnly(*c)
			return c.path("outside.json")
		},
	} {
		t.Run(name, func(t *testing.T) {
			const config = `{"node_meta": {"written": "now"}}`
			c := newWorld(t).container(stayRoot, "CONSUL_LOCAL_CONFIG="+config)
			written := setUp(&c)
			c.enter("agent", "-client=0.0.0.0").up()
			if c.read(written) != config+"\n" || c.debugConfig().NodeMeta["written"] != "now" {
				t.Errorf("the file holds %q, and the agent has %v", c.read(written), c.debugConfig().NodeMeta)
			}
		})
	}
}

func TestEntrypointFollowsNoLinkAsRoot(t *testing.T) {
	needsUsers(t)
	c := newWorld(t).container("CONSUL_LOCAL_CONFIG={}")
	rootsOwn := c.write("roots-own", "untouched")
	c.mount("config", 0, "")
	must(t, c.Do(func() error {
		return errors.Join(os.Symlink(rootsOwn, c.path("config/local.json")), syscall.Mount("", c.path("config"), "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	}))
	c.enter("agent").exits(73, "local.json", "permission denied")
	if got := c.read(rootsOwn); got != "untouched" {
		t.Errorf("root's file holds %q", got)
	}
}

func TestEntrypointIgnoresALocalConfigThatIsNotLoaded(t *testing.T) {
	newWorld(t).container(stayRoot, "CONSUL_LOCAL_CONFIG={").enter("consul", "agent", "-data-dir=data", rig.QuietAndQuick).up()
}

func TestEntrypointBadInput(t *testing.T) {
	t.Parallel()
	for name, bad := range map[string]struct {
		env   string
		setUp func(container)
		code  int
		says  []string
	}{
		"no such interface":      {env: "CONSUL_BIND_INTERFACE=eth9", code: 78, says: []string{"CONSUL_BIND_INTERFACE", "eth9", "eth0 (10.77."}},
		"interface with no IPv4": {env: "CONSUL_CLIENT_INTERFACE=idle", setUp: func(c container) { c.addIdleInterface() }, code: 78, says: []string{"has no IPv4 address"}},
		"invalid local config":   {env: `CONSUL_LOCAL_CONFIG={"encrypt": secret}`, code: 78, says: []string{"CONSUL_LOCAL_CONFIG", "line 1"}},
		"read-only config":       {env: "CONSUL_LOCAL_CONFIG={}", setUp: func(c container) { c.mount("config", syscall.MS_RDONLY, "") }, code: 73, says: []string{"local.json", "CONSUL_CONFIG_DIR"}},
		"read-only data":         {setUp: func(c container) { c.mount("data", syscall.MS_RDONLY, "") }, code: 78, says: []string{"read-only", "writable volume"}},
		"no consul":              {env: "PATH=/nowhere", code: 127, says: []string{`"consul" was not found`}},
		"bad variable":           {env: "CONSUL_INIT_STREAK=ten", code: 64, says: []string{"CONSUL_INIT_STREAK"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newWorld(t).container(stayRoot)
			if bad.env != "" {
				c.env = append(c.env, bad.env)
			}
			if bad.setUp != nil {
				bad.setUp(c)
			}
			log := c.terminationLog()
			c.enter("agent").exits(bad.code, bad.says...)
			if message := c.read(log); !holdsAll(message, bad.says...) || strings.Count(message, "\n") != 1 || c.Logged("secret") {
				t.Errorf("the termination message is %q", message)
			}
			if _, err := os.Stat(c.path("config/local.json")); err == nil {
				t.Error("local.json was written")
			}
		})
	}
}

// terminationLog gives the host a /dev of its own, as the kubelet would.
func (c container) terminationLog() string {
	log := c.write("dev/termination-log", "")
	c.write("dev/null", "")
	must(c.w.t, c.Do(func() error {
		return errors.Join(
			syscall.Mount("/dev/null", c.path("dev/null"), "", syscall.MS_BIND, ""),
			syscall.Mount(c.path("dev"), "/dev", "", syscall.MS_BIND|syscall.MS_REC, ""))
	}))
	return log
}

func (c container) addIdleInterface() {
	must(c.w.t, c.Do(func() error { return netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "idle"}}) }))
}
