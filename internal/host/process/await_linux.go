package process

import (
	"errors"

	"golang.org/x/sys/unix"
)

// AwaitExit blocks until a process that is no child has ended. It is false, at once, if the kernel cannot tell.
func AwaitExit(pid int) bool {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}
