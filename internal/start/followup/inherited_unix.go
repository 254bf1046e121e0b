//go:build unix

package followup

import (
	"os"
	"strconv"
	"syscall"
)

// dropInherited keeps what was opened for the agent, such as the lock of a
// wrapping flock, from reaching the next process.
func dropInherited() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
