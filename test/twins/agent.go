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

// agent is one node, through all its restarts and moves.
type agent struct {
	name string
	// service is registered by this agent alone, so it tells two agents of one name apart.
	service string
	server  bool
	// machineID is what its host's firmware says, or its configured node_id.
	machineID string
	// volume holds the data directory, and moves with the agent.
	volume string
	flags  []string
	host   *rig.Host
	// watchedOn is the last host on which `consul-init watch` was started for it.
	watchedOn *rig.Host
	// api follows the agent when it moves, by way of addr.
	api  rig.API
	addr atomic.Pointer[netip.AddrPort]

	process    atomic.Pointer[rig.Process]
	supervisor sync.WaitGroup
	halt       context.CancelCauseFunc
}

func (a *agent) data() string { return filepath.Join(a.volume, "data") }

// listens is a TCP readiness probe.
func (a *agent) listens(ctx context.Context) bool {
	conn, err := a.host.Dial(ctx, "tcp", a.addr.Load().String())
	if err != nil {
		return false
	}
	conn.Close()
	return true
}

// hasLeader is asked before other calls, each of which would wait for a leader.
func (a *agent) hasLeader() bool {
	leader, _ := a.api.Status().Leader() // an agent that is not up has none
	return leader != ""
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

// createVolume makes the data directory, and the file from which Consul reads the host's ID.
func (a *agent) createVolume() error {
	if err := os.MkdirAll(a.data(), 0o755); err != nil {
		return err
	}
	dir := filepath.Join(a.volume, "sys/class/dmi/id")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "product_uuid"), []byte(a.machineID), 0o644)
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
			err := os.WriteFile(filepath.Join(a.data(), "filler"), make([]byte, 5<<20), 0o644)
			if !errors.Is(err, syscall.ENOSPC) {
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
