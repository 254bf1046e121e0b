package process

import (
	"errors"

	"golang.org/x/sys/unix"
)

// AwaitExit blocks until a process has ended, which need not be a child.
// It returns false at once if the kernel cannot tell.
func AwaitExit(pid int) bool {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)

	const noTimeout = -1
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, noTimeout)
		if !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}
