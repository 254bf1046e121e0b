package followup

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/keyring"
)

// Run is the follow-up process. It reads its job from input, and works for as long as the agent lives.
func Run(ctx context.Context, input io.Reader, work func(context.Context, contact.Joiner)) error {
	var j job
	if json.NewDecoder(input).Decode(&j) != nil || j.AgentPID <= 0 {
		return exit.Errorf(exit.Usage, "Use `consul-init run`, which starts it where it is needed.", "the follow-up is not a command of its own")
	}
	if !j.Detached {
		return detach(j)
	}
	for _, text := range j.Keys {
		key, err := keyring.Parse(text)
		if err != nil {
			return err
		}
		j.Joiner.Keys = append(j.Joiner.Keys, key)
	}
	for i, command := range j.Programs {
		program, err := discover.ParseProgram(command, i)
		if err != nil {
			return err
		}
		j.Joiner.Programs = append(j.Joiner.Programs, program)
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	go func() {
		defer end()
		// systemd may leave the unit's other processes alone, so this one does not linger.
		if process.AwaitExit(j.AgentPID) && !lives(j.AgentPID, j.AgentLife) {
			return
		}
		// In the midst of its exec, a process with several threads looks like a zombie too.
		for misses := 0; misses < 5; time.Sleep(200 * time.Millisecond) {
			if misses++; lives(j.AgentPID, j.AgentLife) {
				misses = 0
			}
		}
	}()
	work(ctx, j.Joiner)
	return nil
}

// lives needs /proc to tell a zombie, which still takes signals.
func lives(pid int, life string) bool {
	agent, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = agent.Release() }()
	return agent.Signal(syscall.Signal(0)) == nil && process.Life(pid) == life
}
