//go:build linux

package main

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	// restartDelay is the supervisor's pause after an agent has exited.
	restartDelay = 2 * time.Second
	// gracePeriod is how long an agent has to obey a signal before it is killed.
	gracePeriod = 30 * time.Second
)

// supervision says how to keep an agent running, as Kubernetes would.
type supervision struct {
	// commands run in order, each until it succeeds. The last is started again whenever it exits.
	commands [][]string
	// killedAfter, if set, is when the first process is killed, unless its turn comes later.
	killedAfter time.Duration

	// awaitTurn holds each start back, and observe runs beside each process.
	awaitTurn func(context.Context)
	observe   func(*rig.Process)

	onKilled func()
	// onPrepared is called when a command before the last has succeeded.
	onPrepared func()
	// onError is called when a command cannot be started.
	onError func(error)
}

// stopSignal is the cause with which a supervisor's context ends. It says how to end the agent.
type stopSignal struct{ syscall.Signal }

func (s stopSignal) Error() string { return s.String() }

// supervise runs the agent in the background, until stopAll.
func (a *agent) supervise(s *supervision) {
	ctx, halt := context.WithCancelCause(context.Background())
	a.halt = halt
	host := a.host
	a.supervisor.Go(func() { a.keepRunning(ctx, host, s) })
}

func (a *agent) keepRunning(ctx context.Context, host *rig.Host, s *supervision) {
	killAt := time.Now().Add(s.killedAfter)
	for {
		s.awaitTurn(ctx)
		if ctx.Err() != nil {
			return
		}
		killIn := time.Until(killAt)
		process, err := a.startProcess(host, s.commands[0])
		if err != nil {
			s.onError(err)
			return
		}
		if s.killedAfter > 0 && killIn > 0 {
			kill := time.AfterFunc(killIn, func() {
				process.Signal(syscall.SIGKILL)
				s.onKilled()
			})
			defer kill.Stop()
			s.killedAfter = 0
		}
		var observer sync.WaitGroup
		observer.Go(func() { s.observe(process) })

		select {
		case <-process.Done():
			observer.Wait()
			if len(s.commands) > 1 && process.State().Success() {
				s.commands = s.commands[1:]
				s.onPrepared()
			} else {
				sleep(ctx, restartDelay)
			}
		case <-ctx.Done():
			cause, _ := errors.AsType[stopSignal](context.Cause(ctx))
			endProcess(process, cause.Signal)
		}
	}
}

func (a *agent) startProcess(host *rig.Host, argv []string) (*rig.Process, error) {
	cmd := rig.Command(argv...)
	// Consul reads the host's ID under this directory in place of /sys.
	cmd.Env = append(cmd.Env, "HOST_SYS="+filepath.Join(a.volume, "sys"))
	// With these, dozens of idle agents take far less of the machine.
	cmd.Env = append(cmd.Env, "GOMAXPROCS=1", "GOGC=400")

	process, err := host.Start(cmd)
	if err != nil {
		return nil, err
	}
	a.process.Store(process)
	return process, nil
}

func endProcess(process *rig.Process, signal syscall.Signal) {
	if signal != syscall.SIGKILL {
		process.Signal(signal)
		select {
		case <-process.Done():
		case <-time.After(gracePeriod):
		}
	}
	process.Kill()
}

// stopAll signals the agents at once, and returns when all have ended.
func stopAll(signal syscall.Signal, agents ...*agent) {
	for _, a := range agents {
		if a.halt != nil {
			a.halt(stopSignal{Signal: signal})
		}
	}
	for _, a := range agents {
		a.supervisor.Wait()
	}
}
