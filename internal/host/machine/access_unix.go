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

func (local) Room(path string) Room {
	var system unix.Statfs_t
	var dir unix.Stat_t
	if unix.Statfs(path, &system) != nil || unix.Stat(path, &dir) != nil {
		return Room{}
	}
	free, size := uint64(max(system.Bavail, 0)), uint64(system.Bsize) //nolint:unconvert // signed on some systems
	if dir.Uid == 0 {
		free = system.Bfree
	}
	if system.Files > 0 && system.Ffree == 0 {
		free = 0
	}
	return Room{free * size, system.Blocks * size}
}
