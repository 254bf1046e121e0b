//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// cast decides whom the event starts.
func (w *world) cast() (err error) {
	var added *agent
	switch w.event {
	case formation:
		w.actors = w.members()
	case clientRestarts:
		w.actors = []*agent{w.clientAgents[0]}
	case serverRestarts:
		w.actors = []*agent{w.serverAgents[w.subject]}
	case clientAndLeader:
		w.actors = []*agent{w.clientAgents[0], w.serverAgents[w.leader]}
	case serversRestart:
		w.actors = slices.Clone(w.serverAgents)
	case newClient, newServer:
		added, err = w.addMember(w.event == newServer)
	case secondClient:
		added, err = w.addNamesake(w.clientAgents[0])
	case secondServer:
		added, err = w.addNamesake(w.serverAgents[w.subject])
	}
	if added != nil {
		w.actors = []*agent{added}
	}
	return err
}

func (w *world) addNamesake(first *agent) (*agent, error) {
	second, err := w.addConfigured(first.name, first.server)
	switch {
	case err != nil:
	case w.namesake == firewalled:
		err = first.host.Drop(rig.Filter{From: second.host.Addr})
	case w.namesake == cloned:
		var id string
		if id, err = first.api.NodeID(); err == nil {
			err = os.WriteFile(filepath.Join(second.data(), "node-id"), []byte(id), 0o644)
		}
	}
	return second, err
}

// takeDown stops the actors, and readies their disks and hosts for their return.
func (w *world) takeDown(ctx context.Context) error {
	if w.stop == "" {
		return nil
	}
	unnoted := time.Now().Add(-snapshotLag)
	stopAll(map[stop]syscall.Signal{killed: syscall.SIGKILL, terminated: syscall.SIGTERM, leaves: syscall.SIGINT}[w.stop], w.actors...)
	for _, a := range w.actors {
		w.watches.forgetSince(a, unnoted)
		err := a.alterDisk(w.disk)
		if w.moves {
			err = errors.Join(err, a.host.Unplug(), w.place(a))
		}
		if err != nil {
			return err
		}
	}
	sleep(ctx, w.downFor)
	if w.downFor != longOutage || !w.killsHolders() || len(w.bystanders) == 0 || !w.bystanders[0].server {
		return nil
	}
	// With few to confirm it, that can take half a minute, and locks would be freed by chance.
	return rig.Poll(preludeTimeout, pollEvery/2, w.actorsGivenUp)
}

func (w *world) actorsGivenUp() error {
	const alive = 1
	members, err := w.bystanders[0].api.Agent().Members(false)
	for _, m := range members {
		if m.Status == alive && slices.ContainsFunc(w.actors, func(a *agent) bool { return a.name == m.Name }) {
			return fmt.Errorf("%s still counts as alive", m.Name)
		}
	}
	return err
}

// play begins the event, and returns the moment that times count from. The
// script goes on until ctx ends.
func (w *world) play(ctx context.Context) (began time.Time, err error) {
	z := &zone{step: w.step, trait: w.trait, before: records(w.serverAgents), firstAsked: map[netip.Addr]time.Time{}}
	if err := w.takeDown(ctx); err != nil {
		return began, err
	}
	if w.trait == useVC || w.trait == onlyTCP {
		err = w.Hub.Drop(rig.Filter{Protocol: "udp", Port: 53})
	}
	if w.faultAt(0) == unconfigured {
		err = errors.Join(err, w.setResolvConf(""))
		w.after(ctx, w.spells[0].lasts, func() error { return w.setResolvConf(w.resolvConf()) })
	} else {
		err = errors.Join(err, w.setResolvConf(w.resolvConf()))
	}
	if w.networkLate > 0 {
		err = errors.Join(err, w.setConnected(false))
		w.after(ctx, w.networkLate, func() error { return w.setConnected(true) })
	}
	if w.packetLoss > 0 {
		err = errors.Join(err, w.losePackets(ctx))
	}
	if w.namesake == duringOutage {
		first := w.members()[slices.IndexFunc(w.members(), func(a *agent) bool { return a.name == w.actors[0].name })]
		err = errors.Join(err, w.suspend(ctx, 2500*time.Millisecond, first))
	}
	if w.stranger != nil {
		z.stranger = w.stranger.host.Addr
	}
	if w.neighbour == latecomer {
		w.after(ctx, strangerArrives, func() error { w.start(w.stranger, false); return nil })
	}
	z.began = time.Now()
	z.publish(w.serverAgents)
	w.zone = z
	w.DNS.Serve(z.answer)
	w.script.Go(func() { w.startActors(ctx, z) })
	return z.began, err
}

// startActors keeps the same pace in both twins, unless the actors wait for one another.
func (w *world) startActors(ctx context.Context, z *zone) {
	for i, a := range w.actors {
		if i == len(w.actors)-1 && !sleep(ctx, time.Until(z.began.Add(w.straggler))) {
			return
		}
		waitedFor := w.ordered && a.server
		if waitedFor {
			z.publish(w.serverAgents[:i+1])
		}
		w.start(a, w.wrapped, w.joinFlags()...)
		if waitedFor {
			a.awaitListening(ctx)
		} else {
			sleep(ctx, time.Second)
		}
	}
}

func (w *world) losePackets(ctx context.Context) (err error) {
	for _, a := range w.actors {
		err = errors.Join(err, a.host.Drop(rig.Filter{Percent: 30}))
		w.after(ctx, w.packetLoss, a.host.DropNothing)
	}
	return err
}

func (w *world) setConnected(connected bool) (err error) {
	for _, a := range w.actors {
		err = errors.Join(err, w.SetConnected(a.host, connected))
	}
	return err
}

// suspend cuts a off as a paused machine is. One that ran on would accuse the
// others and miss their answers, which harms either twin by chance.
func (w *world) suspend(ctx context.Context, lasts time.Duration, a *agent) error {
	process := a.process.Load()
	process.Signal(syscall.SIGSTOP)
	w.after(ctx, lasts, func() error {
		err := w.SetConnected(a.host, true)
		process.Signal(syscall.SIGCONT)
		// A full sync tells it that it is suspected. Whether gossip would do so in time is chance too.
		for _, other := range w.members() {
			if other != a {
				_ = a.api.Agent().Join(other.host.Addr.String(), false) // a failure leaves it to gossip
				break
			}
		}
		return err
	})
	return w.SetConnected(a.host, false)
}

func (w *world) after(ctx context.Context, pause time.Duration, do func() error) {
	w.script.Go(func() {
		if sleep(ctx, pause) {
			if err := do(); err != nil {
				w.abort(err)
			}
		}
	})
}

func (w *world) setResolvConf(text string) (err error) {
	for _, a := range w.actors {
		err = errors.Join(err, a.host.SetResolvConf(text))
	}
	return err
}
