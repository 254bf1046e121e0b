package process

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// deathSignal is what a supervisor asked the kernel to send when it dies. Only
// the first thread has it, which is the one that initialises variables.
var deathSignal = func() (signal int32) {
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_GET_PDEATHSIG, uintptr(unsafe.Pointer(&signal)), 0)
	return signal
}()

// keepDeathSignal gives it to the thread that is about to exec.
func keepDeathSignal() {
	if deathSignal != 0 {
		runtime.LockOSThread()
		_ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(deathSignal), 0, 0, 0)
	}
}
