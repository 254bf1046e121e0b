package followup

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
)

// Run is the follow-up process. It reads its job from input, and works for as long as the agent lives.
func Run(ctx context.Context, input io.Reader, work func(context.Context, contact.Joiner)) error {
	var j job
	if err := json.NewDecoder(input).Decode(&j); err != nil || j.AgentPID <= 0 {
		return exit.Errorf(exit.Usage, "Use `consul-init run`, which starts it where it is needed.",
			"the follow-up is not a command of its own")
	}
	if !j.Detached {
		return detach(j)
	}
	joiner, err := j.joiner()
	if err != nil {
		return err
	}

	// systemd may leave the unit's other processes running when the agent ends, so this one ends by itself.
	ctx, end := context.WithCancel(ctx)
	defer end()
	go func() {
		awaitEnd(j.AgentPID, j.AgentRunID)
		end()
	}()
	work(ctx, joiner)
	return nil
}

// awaitEnd returns once the agent has ended. It polls where the kernel cannot tell it.
func awaitEnd(pid int, runID string) {
	if process.AwaitExit(pid) && !lives(pid, runID) {
		return
	}
	// In the midst of its exec, a process with several threads looks like a zombie, so one miss proves nothing.
	const enoughMisses = 5
	misses := 0
	for misses < enoughMisses {
		if lives(pid, runID) {
			misses = 0
		} else {
			misses++
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// lives needs /proc to tell a zombie, which still takes signals.
func lives(pid int, runID string) bool {
	found, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = found.Release() }()
	return found.Signal(syscall.Signal(0)) == nil && process.RunID(pid) == runID
}
