//go:build unix

package machine

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func (local) Writable(path string) error { return unix.Access(path, unix.W_OK) }

// isLocked takes a shared lock if it can. Closing f gives it up.
func isLocked(f *os.File) bool {
	err := unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	return errors.Is(err, unix.EWOULDBLOCK)
}

func (local) Room(path string) Room {
	var system unix.Statfs_t
	var dir unix.Stat_t
	if unix.Statfs(path, &system) != nil || unix.Stat(path, &dir) != nil {
		return Room{}
	}
	blockSize := uint64(system.Bsize)
	freeBlocks := uint64(max(system.Bavail, 0)) //nolint:unconvert // signed on some systems
	if dir.Uid == 0 {
		freeBlocks = system.Bfree // root may use the reserved blocks too
	}
	if system.Files > 0 && system.Ffree == 0 {
		freeBlocks = 0 // without a free inode, no file can be made
	}
	return Room{Free: freeBlocks * blockSize, Total: system.Blocks * blockSize}
}
