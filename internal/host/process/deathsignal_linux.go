package process

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// deathSignal is the signal that this process gets when its parent dies, if a
// supervisor has set one. Only the first thread has that setting. Go initialises
// package variables on that thread, so it is read here and not when it is needed.
var deathSignal = readDeathSignal()

func readDeathSignal() int32 {
	var signal int32
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_GET_PDEATHSIG, uintptr(unsafe.Pointer(&signal)), 0)
	return signal
}

// keepDeathSignal sets deathSignal on the thread that is about to exec, so that the next program inherits it.
func keepDeathSignal() {
	if deathSignal != 0 {
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(deathSignal), 0, 0, 0)
	}
}
