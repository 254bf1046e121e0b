//go:build unix

package machine

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func (local) Writable(path string) error { return unix.Access(path, unix.W_OK) }

func isLocked(f *os.File) bool {
	return errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}
