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
	const bindService = 1 << unix.CAP_NET_BIND_SERVICE
	// Version 3 takes two structs, of 32 capabilities each.
	sets := [2]unix.CapUserData{{Effective: bindService, Permitted: bindService, Inheritable: bindService}}
	if err := unix.Capset(&header, &sets[0]); err != nil {
		// The rest must go even if this one cannot be kept.
		var none [2]unix.CapUserData
		return errors.Join(err, unix.Capset(&header, &none[0]))
	}
	return unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_NET_BIND_SERVICE, 0, 0)
}
