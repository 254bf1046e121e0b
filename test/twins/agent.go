//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// restartDelay is the supervisor's pause after an agent has exited.
const restartDelay = 2 * time.Second

// agent is one node, through all its restarts and moves.
type agent struct {
	name, service string
	server        bool
	// machineID is what its host's firmware says, or its configured node_id.
	machineID string
	// volume holds the data directory, and moves with the agent.
	volume          string
	flags           []string
	host, watchedOn *rig.Host
	// api follows the agent when it moves, by way of addr.
	api  rig.API
	addr atomic.Pointer[netip.AddrPort]

	process    atomic.Pointer[rig.Process]
	supervisor sync.WaitGroup
	halt       context.CancelCauseFunc
}

func (a *agent) data() string { return filepath.Join(a.volume, "data") }

// stopSignal tells the supervisor how to end the agent.
type stopSignal struct{ syscall.Signal }

func (s stopSignal) Error() string { return s.String() }

// supervise runs each command until it succeeds, and the last again whenever it
// exits, as Kubernetes would. failed hears of what keeps one from starting.
func (a *agent) supervise(commands [][]string, killedAfter time.Duration, killed, succeeded func(), failed func(error)) {
	ctx, halt := context.WithCancelCause(context.Background())
	a.halt = halt
	host := a.host
	a.supervisor.Go(func() {
		for ctx.Err() == nil {
			cmd := rig.Command(commands[0]...)
			// Consul reads the host's ID under this directory in place of /sys.
			cmd.Env = append(cmd.Env, "HOST_SYS="+filepath.Join(a.volume, "sys"))
			// Dozens of idle agents then take far less of the machine.
			cmd.Env = append(cmd.Env, "GOMAXPROCS=1", "GOGC=400")
			process, err := host.Start(cmd)
			if err != nil {
				failed(err)
				return
			}
			a.process.Store(process)
			if killedAfter > 0 {
				defer time.AfterFunc(killedAfter, func() { process.Signal(syscall.SIGKILL); killed() }).Stop()
				killedAfter = 0
			}
			select {
			case <-process.Done():
				if len(commands) > 1 && process.State().Success() {
					commands = commands[1:]
					succeeded()
				} else {
					sleep(ctx, restartDelay)
				}
			case <-ctx.Done():
				signal, _ := errors.AsType[stopSignal](context.Cause(ctx))
				end(process, signal.Signal)
			}
		}
	})
}

func end(process *rig.Process, signal syscall.Signal) {
	const gracePeriod = 30 * time.Second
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
			a.halt(stopSignal{signal})
		}
	}
	for _, a := range agents {
		a.supervisor.Wait()
	}
}

// listens is a TCP readiness probe.
func (a *agent) listens(ctx context.Context) bool {
	conn, err := a.host.Dial(ctx, "tcp", a.addr.Load().String())
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func (a *agent) hasJoined() bool {
	members, _ := a.api.Agent().Members(false) // an agent that is not up has joined nobody
	return len(members) > 1
}

func (a *agent) awaitListening(ctx context.Context) {
	for ctx.Err() == nil && !a.listens(ctx) {
		sleep(ctx, 200*time.Millisecond)
	}
}

func (a *agent) writeMachineID() error {
	dir := filepath.Join(a.volume, "sys/class/dmi/id")
	return errors.Join(os.MkdirAll(a.data(), 0o755), os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "product_uuid"), []byte(a.machineID), 0o644))
}

// shrinkDisk gives the agent a disk that is small enough to fill.
func (a *agent) shrinkDisk() error {
	return a.host.Do(func() error { return syscall.Mount("data", a.data(), "tmpfs", 0, "size=4m") })
}

// alterDisk works inside the host, which alone sees a shrunken disk.
func (a *agent) alterDisk(state disk) error {
	return a.host.Do(func() error {
		switch state {
		case kept:
		case wiped:
			return errors.Join(os.RemoveAll(a.data()), os.Mkdir(a.data(), 0o755))
		case noRaft:
			return os.Rename(filepath.Join(a.data(), "raft"), filepath.Join(a.volume, "raft.old"))
		case noSnapshot:
			return os.Remove(filepath.Join(a.data(), "serf/local.snapshot"))
		case fullDisk:
			if err := os.WriteFile(filepath.Join(a.data(), "filler"), make([]byte, 5<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
				return errors.Join(fmt.Errorf("the disk of %s did not fill up", a.name), err)
			}
		}
		return nil
	})
}

// sleep reports whether ctx outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
