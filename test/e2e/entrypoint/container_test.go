//go:build linux

package entrypoint

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/vishvananda/netlink"

	"github.com/consul-init/consul-init/test/e2e"
)

// container lays a node out like the official image.
type container struct{ *e2e.Node }

func newContainer(w *e2e.World, env ...string) container {
	w.T.Helper()
	n := w.Bare("worker-1")
	n.WriteFile("config/quiet.hcl", "disable_update_check = true")
	e2e.Must(w.T,
		errors.Join(os.Mkdir(n.DataDir, 0o755), os.Mkdir(n.Path("bin"), 0o755),
			os.Symlink(e2e.Tools.ConsulInit, n.Path("bin/docker-entrypoint.sh"))))
	e2e.Must(w.T, os.Symlink(e2e.Tools.Consul, n.Path("bin/consul")))
	e2e.Must(w.T, n.Cover("/etc/passwd", "root:x:0:0::/root:/bin/sh\nconsul:x:100:1000::/home/consul:/bin/false\n"))
	e2e.Must(w.T, n.Cover("/etc/group", "root:x:0:root\ndisk:x:6:root\nconsul:x:1000:\ncerts:x:1200:consul\n"))
	n.Env = append([]string{
		"PATH=" + n.Path("bin") + ":/usr/bin:/bin", "CONSUL_DATA_DIR=" + n.DataDir,
		"CONSUL_CONFIG_DIR=" + n.Path("config"),
	}, env...)
	return container{n}
}

func (c container) enter(args ...string) *e2e.Node {
	return c.Launch(append([]string{c.Path("bin/docker-entrypoint.sh")}, args...)...)
}

func (c container) status(field string) string {
	_, rest, _ := strings.Cut(c.ReadFile(e2e.ProcFile(c.Node, "status")), "\n"+field+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Join(strings.Fields(line), " ")
}

const stayRoot = "CONSUL_DISABLE_PERM_MGMT="

// terminationLog gives the host a /dev of its own, as the kubelet would.
func (c container) terminationLog() string {
	log := c.WriteFile("dev/termination-log", "")
	c.WriteFile("dev/null", "")
	e2e.Must(c.T, c.Do(func() error {
		return errors.Join(
			syscall.Mount("/dev/null", c.Path("dev/null"), "", syscall.MS_BIND, ""),
			syscall.Mount(c.Path("dev"), "/dev", "", syscall.MS_BIND|syscall.MS_REC, ""))
	}))
	return log
}

func (c container) addIdleInterface() {
	e2e.Must(c.T, c.Do(func() error {
		return netlink.LinkAdd(&netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "idle"}})
	}))
}
