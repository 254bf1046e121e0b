package machine

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// Writable finds no fault: on Windows only a write would show one.
func (local) Writable(string) error { return nil }

// isLocked tries the byte that bbolt locks, which lies past the end of any file.
func isLocked(f *os.File) bool {
	last := windows.Overlapped{Offset: math.MaxUint32, OffsetHigh: math.MaxUint32}
	err := windows.LockFileEx(windows.Handle(f.Fd()), windows.LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &last)
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

func (local) Room(string) Room { return Room{} }
