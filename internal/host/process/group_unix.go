//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// endWithChildren keeps a script that hangs from leaving its children behind.
func endWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
