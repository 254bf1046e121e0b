//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

// setupTimeout bounds each wait before the event.
const setupTimeout = 90 * time.Second

var errUnsettled = errors.New("the cluster did not settle under sound DNS, before the event")

// setUp starts all that runs before the first step. The traffic goes on until ctx ends.
func (w *world) setUp(ctx context.Context) error {
	first := w.steps[0]
	if w.secured {
		security, err := newSecurity(w.dir)
		if err != nil {
			return err
		}
		w.security = security
	}
	for i := range w.servers + w.clients {
		a, err := w.addMember(i < w.servers)
		if err != nil {
			return err
		}
		if first.disk == fullDisk {
			if err := a.shrinkDisk(); err != nil {
				return err
			}
		}
	}
	if err := w.addForeign(ctx); err != nil {
		return err
	}

	w.ours.start(ctx, w.members())
	if first.event != formation {
		w.DNS.Serve(rig.Names(records(w.serverAgents)))
		for _, a := range w.members() {
			w.start(a, w.wrapped && !w.adopting, "-retry-join="+serviceName, "-retry-interval=1s")
		}
	}
	if first.falseStart {
		if err := w.runServersAlone(ctx); err != nil {
			return err
		}
	}
	return w.giveForeignData()
}

// runServersAlone runs each server without join entries until it listens, and then kills them all.
func (w *world) runServersAlone(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	for _, a := range w.serverAgents {
		w.start(a, false)
		a.awaitListening(ctx)
	}
	stopAll(syscall.SIGKILL, w.serverAgents...)
	return context.Cause(ctx)
}

// addForeign adds the scenario's foreign cluster, and starts it unless it is a latecomer.
func (w *world) addForeign(ctx context.Context) error {
	if w.neighbour == noNeighbour {
		return nil
	}
	foreign, err := w.addAgent("stranger", true, nil)
	if err != nil {
		return err
	}
	foreign.flags = append(foreign.flags, "-server", "-bootstrap-expect=1")
	w.foreign = foreign
	w.theirs.start(ctx, []*agent{foreign})

	ourKey := "-encrypt="
	if w.encrypted {
		ourKey += w.key
	}
	switch w.neighbour {
	case otherKey:
		w.start(w.foreign, false, "-encrypt="+rig.NewKey(32))
	case otherDC:
		w.start(w.foreign, false, "-datacenter=elsewhere", ourKey)
	case lookalike:
		w.start(w.foreign, false, ourKey)
	default: // a latecomer starts during the event
	}
	return nil
}

// giveForeignData waits for the foreign cluster, and gives it something to lose.
func (w *world) giveForeignData() error {
	if w.neighbour == noNeighbour || w.neighbour == latecomer {
		return nil
	}
	return rig.Poll(setupTimeout, pollEvery/2, func() error {
		if err := healthy([]*agent{w.foreign}); err != nil {
			return err
		}
		return w.theirs.writeOnce(w.foreign)
	})
}

// ready brings the world to the moment before next.
func (w *world) ready(next step) error {
	w.step = next
	if next.event != formation {
		if err := rig.Poll(setupTimeout, pollEvery/2, w.settle); err != nil {
			return fmt.Errorf("%w: %w", errUnsettled, err)
		}
	}
	if err := w.chooseActors(); err != nil {
		return err
	}
	return w.noteBystanders()
}

// settle fails unless the cluster is healthy. It then gives it something to lose: a key, and a lock for each member.
func (w *world) settle() error {
	if err := healthy(w.members()); err != nil {
		return err
	}
	cluster, err := rig.Survey(apisOf(w.members())...)
	if err := errors.Join(err, w.snapshotsWritten(), w.ours.writeOnce(w.serverAgents[0])); err != nil {
		return err
	}
	w.locks = nil
	for _, a := range w.members() {
		l, err := takeLock(a)
		if err != nil {
			return err
		}
		w.locks = append(w.locks, l)
	}

	// Who wins an election is a race, so the winner is moved to the place that the step gives the leader.
	at := slices.IndexFunc(w.serverAgents, func(a *agent) bool { return a.name == cluster.Leader })
	w.serverAgents[at], w.serverAgents[w.leader] = w.serverAgents[w.leader], w.serverAgents[at]
	return nil
}

// snapshotsWritten makes sure that what a killed agent remembers is no race:
// serf writes its snapshot out some time after a change.
func (w *world) snapshotsWritten() error {
	for _, a := range w.members() {
		var snapshot []byte
		err := a.host.Do(func() (err error) {
			snapshot, err = os.ReadFile(filepath.Join(a.data(), "serf/local.snapshot"))
			return err
		})
		if err != nil {
			return err
		}
		for _, other := range w.members() {
			if !bytes.Contains(snapshot, []byte("alive: "+other.name+" "+other.host.Addr.String()+":")) {
				// Any event makes serf write.
				_, _, err := a.api.Event().Fire(&api.UserEvent{Name: "flush"}, nil)
				return errors.Join(fmt.Errorf("the serf snapshot of %s lacks %s", a.name, other.name), err)
			}
		}
	}
	return nil
}
