//go:build linux

package entrypoint

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// The official script redirects into local.json as root, so it starts in all of these.
func TestEntrypointWritesALocalConfigThatCannotBeReplaced(t *testing.T) {
	t.Parallel()
	const longerThanTheNew = `{"node_meta": {"written": "by an earlier start of this container"}}`
	bind := func(c container) string {
		outside := c.WriteFile("outside.json", longerThanTheNew)
		inside := c.WriteFile("config/local.json", "")
		e2e.Must(c.T, c.Do(func() error { return syscall.Mount(outside, inside, "", syscall.MS_BIND, "") }))
		return outside
	}
	makeConfigReadOnly := func(c container) {
		e2e.Must(c.T, c.Do(func() error {
			return errors.Join(
				syscall.Mount(c.Path("config"), c.Path("config"), "", syscall.MS_BIND|syscall.MS_REC, ""),
				unix.MountSetattr(unix.AT_FDCWD, c.Path("config"), 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
		}))
	}
	for name, setUp := range map[string]func(*container) (written string){
		"bind mount": func(c *container) string { return bind(*c) },
		"bind mount that only root may write": func(c *container) string {
			e2e.NeedsUsers(c.T)
			c.Env = slices.DeleteFunc(c.Env, func(v string) bool { return v == stayRoot })
			return bind(*c)
		},
		"bind mount in a read-only directory": func(c *container) string {
			defer makeConfigReadOnly(*c)
			return bind(*c)
		},
		"link out of a read-only directory": func(c *container) string {
			e2e.Must(c.T, os.Symlink(c.Path("outside.json"), c.Path("config/local.json")))
			makeConfigReadOnly(*c)
			return c.Path("outside.json")
		},
	} {
		t.Run(name, func(t *testing.T) {
			const config = `{"node_meta": {"written": "now"}}`
			c := newContainer(e2e.NewWorld(t), stayRoot, "CONSUL_LOCAL_CONFIG="+config)
			written := setUp(&c)
			c.enter("agent", "-client=0.0.0.0").WaitUp()
			if c.ReadFile(written) != config+"\n" || c.DebugConfig().NodeMeta["written"] != "now" {
				t.Errorf("the file holds %q, and the agent has %v", c.ReadFile(written), c.DebugConfig().NodeMeta)
			}
		})
	}
}

func TestEntrypointFollowsNoLinkAsRoot(t *testing.T) {
	e2e.NeedsUsers(t)
	c := newContainer(e2e.NewWorld(t), "CONSUL_LOCAL_CONFIG={}")
	rootsOwn := c.WriteFile("roots-own", "untouched")
	c.Mount("config", 0, "")
	e2e.Must(t, c.Do(func() error {
		return errors.Join(os.Symlink(rootsOwn, c.Path("config/local.json")),
			syscall.Mount("", c.Path("config"), "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	}))
	c.enter("agent").Exits(73, "local.json", "permission denied")
	if got := c.ReadFile(rootsOwn); got != "untouched" {
		t.Errorf("root's file holds %q", got)
	}
}

func TestEntrypointIgnoresALocalConfigThatIsNotLoaded(t *testing.T) {
	newContainer(e2e.NewWorld(t), stayRoot, "CONSUL_LOCAL_CONFIG={").
		enter("consul", "agent", "-data-dir=data", rig.QuietAndQuick).WaitUp()
}
