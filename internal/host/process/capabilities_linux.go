package process

import (
	"errors"

	"golang.org/x/sys/unix"
)

// HasFileCapabilities reports whether a program gains any by being run.
func HasFileCapabilities(path string) bool {
	size, err := unix.Getxattr(path, "security.capability", nil)
	return err == nil && size > 0
}

// PassOnBindService keeps CAP_NET_BIND_SERVICE across the exec, and gives up
// the rest. Unlike setcap, it needs no writable root.
func PassOnBindService() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	const only = 1 << unix.CAP_NET_BIND_SERVICE
	sets := [2]unix.CapUserData{{Effective: only, Permitted: only, Inheritable: only}}
	if err := unix.Capset(&header, &sets[0]); err != nil {
		return errors.Join(err, unix.Capset(&header, &new([2]unix.CapUserData)[0]))
	}
	return unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_NET_BIND_SERVICE, 0, 0)
}
