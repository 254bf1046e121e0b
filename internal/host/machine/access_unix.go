//go:build unix

package machine

import "golang.org/x/sys/unix"

func (local) Writable(path string) error { return unix.Access(path, unix.W_OK) }
