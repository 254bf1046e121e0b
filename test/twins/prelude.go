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

var errNoPrelude = errors.New("the cluster did not form under sound DNS, before the event")

// prelude brings the world to the moment before the event.
func (w *world) prelude(ctx context.Context) error {
	for i := range w.servers + w.clients {
		a, err := w.addMember(i < w.servers)
		if err == nil && w.disk == fullDisk {
			err = a.shrinkDisk()
		}
		if err != nil {
			return err
		}
	}
	if err := w.addStranger(); err != nil {
		return err
	}
	if w.event != formation {
		return w.form()
	}
	if w.falseStart {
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

func (w *world) addStranger() (err error) {
	if !w.fault.hasStranger() {
		return nil
	}
	if w.stranger, err = w.addAgent("stranger", true); err != nil {
		return err
	}
	w.stranger.flags = append(w.stranger.flags, "-server", "-bootstrap-expect=1")
	switch w.fault {
	case strangerKey:
		w.start(w.stranger, false, "-encrypt="+rig.NewKey(32))
	case strangerDC:
		w.start(w.stranger, false, "-datacenter=elsewhere", "-encrypt="+map[bool]string{true: w.key}[w.encrypted])
	default:
		return nil
	}
	return rig.Poll(preludeTimeout, pollEvery/2, func() error { return healthy([]*agent{w.stranger}) })
}

func (w *world) form() error {
	w.DNS.Serve(rig.Names(records(w.serverAgents)))
	for _, a := range w.members() {
		w.start(a, w.wrapped && !w.adopting, "-retry-join="+serviceName, "-retry-interval=1s")
	}
	var cluster rig.Cluster
	err := rig.Poll(preludeTimeout, pollEvery/2, func() (err error) {
		if err = healthy(w.members()); err != nil {
			return err
		}
		if _, err = w.serverAgents[0].api.KV().Put(&api.KVPair{Key: storedKey}, nil); err != nil {
			return err
		}
		if cluster, err = rig.Survey(clientsOf(w.members())...); err != nil {
			return err
		}
		return w.snapshotsWritten()
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errNoPrelude, err)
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
			if !bytes.Contains(snapshot, []byte("alive: "+other.name+" ")) {
				// Any event makes serf write.
				_, _, err := a.api.Event().Fire(&api.UserEvent{Name: "flush"}, nil)
				return errors.Join(fmt.Errorf("the serf snapshot of %s lacks %s", a.name, other.name), err)
			}
		}
	}
	return nil
}
