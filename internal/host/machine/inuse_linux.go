package machine

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// OpenForWriting asks for a read lease. The kernel refuses one while any process
// has the file open for writing, whichever container that process is in.
func (local) OpenForWriting(path string) bool {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer f.Close()
	var system unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &system) != nil {
		return false
	}
	// Network file systems refuse leases for reasons of their own.
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
		return errors.Is(err, unix.EAGAIN)
	}
	return false
}
