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

// preludeTimeout bounds each wait before the event.
const preludeTimeout = 90 * time.Second

var errUnsettled = errors.New("the cluster did not settle under sound DNS, before the event")

// prelude starts all that runs before the first step. The traffic goes on until ctx ends.
func (w *world) prelude(ctx context.Context) (err error) {
	first := w.steps[0]
	if w.secured {
		if w.security, err = newSecurity(w.dir); err != nil {
			return err
		}
	}
	for i := range w.servers + w.clients {
		a, err := w.addMember(i < w.servers)
		if err == nil && first.disk == fullDisk {
			err = a.shrinkDisk()
		}
		if err != nil {
			return err
		}
	}
	if err := w.addStranger(ctx); err != nil {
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
		ctx, cancel := context.WithTimeout(ctx, preludeTimeout)
		defer cancel()
		for _, a := range w.serverAgents {
			w.start(a, false)
			a.awaitListening(ctx)
		}
		stopAll(syscall.SIGKILL, w.serverAgents...)
		return context.Cause(ctx)
	}
	return nil
}

func (w *world) addStranger(ctx context.Context) (err error) {
	if w.neighbour == noNeighbour {
		return nil
	}
	if w.stranger, err = w.addAgent("stranger", true, nil); err != nil {
		return err
	}
	w.stranger.flags = append(w.stranger.flags, "-server", "-bootstrap-expect=1")
	w.theirs.start(ctx, []*agent{w.stranger})
	switch ourKey := "-encrypt=" + map[bool]string{true: w.key}[w.encrypted]; w.neighbour {
	case otherKey:
		w.start(w.stranger, false, "-encrypt="+rig.NewKey(32))
	case otherDC:
		w.start(w.stranger, false, "-datacenter=elsewhere", ourKey)
	case lookalike:
		w.start(w.stranger, false, ourKey)
	default:
		return nil
	}
	return rig.Poll(preludeTimeout, pollEvery/2, func() error {
		if err := healthy([]*agent{w.stranger}); err != nil {
			return err
		}
		return w.theirs.deposit(w.stranger)
	})
}

// ready brings the world to the moment before next.
func (w *world) ready(next step) (err error) {
	if w.step = next; next.event != formation {
		if err := rig.Poll(preludeTimeout, pollEvery/2, w.settle); err != nil {
			return fmt.Errorf("%w: %w", errUnsettled, err)
		}
	}
	if err := w.cast(); err != nil {
		return err
	}
	w.bystanders, err = w.noteHoldings(w.bystanderAgents())
	return err
}

// settle gives a healthy cluster something to lose.
func (w *world) settle() error {
	if err := healthy(w.members()); err != nil {
		return err
	}
	cluster, err := rig.Survey(clientsOf(w.members())...)
	if err = errors.Join(err, w.snapshotsWritten(), w.ours.deposit(w.serverAgents[0])); err != nil {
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
	// Who wins an election is a race, so the places go by its result.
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
