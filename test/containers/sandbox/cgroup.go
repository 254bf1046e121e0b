//go:build containers

package sandbox

import (
	"os"
	"slices"
	"strconv"
	"testing"
	"time"
)

// StartInCgroup makes an UnprivilegedRoot sandbox that owns a new cgroup, below the test's own.
// Only the commands of the returned Shell run in that cgroup.
func StartInCgroup(t *testing.T) (*Sandbox, Shell) {
	t.Helper()
	parent := Host().Run(t, `mount=$(findmnt --types cgroup2 --first-only --noheadings --output TARGET || true)
		echo "$mount$(sed -n 's/^0:://p' /proc/self/cgroup)"`)
	dir, err := os.MkdirTemp(parent, "consul-init-test-")
	if err != nil {
		t.Fatalf("making a cgroup, which needs a writable cgroup2 mount: %v", err)
	}
	host := Host().With("CGROUP="+dir, "OWNER="+strconv.Itoa(unprivilegedIDs[0].HostID))
	t.Cleanup(func() { host.Await(t, time.Minute, `find "$CGROUP" -depth -type d -delete`) })
	host.Run(t, `cd "$CGROUP"; chmod 755 .; chown "$OWNER:$OWNER" . cgroup.procs cgroup.subtree_control`)

	box := Start(t, UnprivilegedRoot)
	inside := box.Shell
	inside.enter = slices.Concat([]string{"sh", "-c", `echo $$ > "$0/cgroup.procs" && exec "$@"`, dir}, box.enter)
	return box, inside
}

// Through returns the shell behind one more command, such as an nsenter into namespaces that the sandbox has made.
func (s Shell) Through(command ...string) Shell {
	s.enter = slices.Concat(s.enter, command)
	return s
}
