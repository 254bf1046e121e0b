package process

import "golang.org/x/sys/unix"

// HasFileCapabilities reports whether a program gains any by being run.
func HasFileCapabilities(path string) bool {
	size, err := unix.Getxattr(path, "security.capability", nil)
	return err == nil && size > 0
}
