package process

import "os/exec"

// endWithChildren has nothing to add: Windows has no process groups to signal.
func endWithChildren(*exec.Cmd) {}
