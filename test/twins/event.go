//go:build linux

package main

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// chooseActors decides which agents the event starts, and adds those that are new.
func (w *world) chooseActors() error {
	switch w.event {
	case formation:
		w.actors = w.members()
	case clientRestarts:
		w.actors = []*agent{w.clientAgents[0]}
	case serverRestarts:
		w.actors = []*agent{w.serverAgents[w.subject]}
	case clientAndLeader:
		w.actors = []*agent{w.clientAgents[0], w.serverAgents[w.leader]}
	case serversRestart, disksLost:
		w.actors = slices.Clone(w.serverAgents)
	case newClient, newServer:
		added, err := w.addMember(w.event == newServer)
		w.actors = []*agent{added}
		return err
	case secondClient, secondServer:
		added, err := w.addNamesake()
		w.actors = []*agent{added}
		return err
	}
	return nil
}

// firstOfName returns the member whose name the namesake takes.
func (w *world) firstOfName() *agent {
	if w.event == secondClient {
		return w.clientAgents[0]
	}
	return w.serverAgents[w.subject]
}

// addNamesake makes a second agent under the name of a live member.
func (w *world) addNamesake() (*agent, error) {
	first := w.firstOfName()
	second, err := w.addConfigured(first.name, first.server)
	if err != nil {
		return nil, err
	}
	switch w.namesake {
	case firewalled:
		return second, first.host.Drop(rig.Filter{From: second.host.Addr})
	case cloned:
		id, err := first.api.NodeID()
		if err != nil {
			return nil, err
		}
		return second, os.WriteFile(filepath.Join(second.data(), "node-id"), []byte(id), 0o644)
	default:
		return second, nil
	}
}

// takeDown stops the actors, and readies their disks and hosts for their return.
func (w *world) takeDown(ctx context.Context) error {
	if w.event == disksLost {
		return w.loseDisks(ctx)
	}
	if w.stop == "" {
		return nil
	}
	surelyOnDisk := time.Now().Add(-snapshotLag)
	stopAll(w.stop.signal(), w.actors...)
	for _, a := range w.actors {
		w.userEvents.forgetSince(a, surelyOnDisk)
		if err := w.readyReturn(a, w.disk, w.moves); err != nil {
			return err
		}
	}

	sleep(ctx, w.downFor)
	serverRemains := len(w.bystanders) > 0 && w.bystanders[0].server
	if w.downFor != longOutage || !w.endsSessions() || !serverRemains {
		return nil
	}
	// With few members to confirm a death, that can take half a minute.
	// Without this wait, a race would decide whether the actors' locks are freed.
	return rig.Poll(setupTimeout, pollEvery/2, w.actorsFoundDead)
}

// readyReturn gives a stopped agent the disk and the host with which it returns.
func (w *world) readyReturn(a *agent, state disk, moves bool) error {
	if err := a.alterDisk(state); err != nil {
		return err
	}
	if !moves {
		return nil
	}
	if err := a.host.Unplug(); err != nil {
		return err
	}
	return w.place(a)
}

func (s stop) signal() syscall.Signal {
	switch s {
	case terminated:
		return syscall.SIGTERM
	case leaves:
		return syscall.SIGINT
	default:
		return syscall.SIGKILL
	}
}

func (w *world) actorsFoundDead() error {
	const alive = 1
	members, err := w.bystanders[0].api.Agent().Members(false)
	if err != nil {
		return err
	}
	for _, m := range members {
		isActor := slices.ContainsFunc(w.actors, func(a *agent) bool { return a.name == m.Name })
		if isActor && m.Status == alive {
			return fmt.Errorf("%s still counts as alive", m.Name)
		}
	}
	return nil
}

// beginEvent returns the moment that times count from. The rest of the event goes on in the background until ctx ends.
func (w *world) beginEvent(ctx context.Context) (time.Time, error) {
	z := &zone{
		step:       w.step,
		mode:       w.dnsMode,
		before:     records(w.serverAgents),
		firstAsked: map[netip.Addr]time.Time{},
	}
	if err := w.takeDown(ctx); err != nil {
		return time.Time{}, err
	}
	if w.isControl {
		w.starts.awaitBeginning(ctx)
	}
	if err := w.configureResolvers(ctx); err != nil {
		return time.Time{}, err
	}
	if err := w.injectNetworkFaults(ctx); err != nil {
		return time.Time{}, err
	}
	if w.foreign != nil {
		z.foreign = w.foreign.host.Addr
	}
	if w.neighbour == latecomer {
		w.after(ctx, latecomerStarts, func() error {
			w.start(w.foreign, false)
			return nil
		})
	}

	z.began = time.Now()
	if w.wrapped {
		w.starts.begin(z.began)
	}
	z.publish(w.serverAgents)
	w.zone = z
	w.DNS.Serve(z.answer)
	w.background.Go(func() { w.startActors(ctx, z) })
	return z.began, nil
}

func (w *world) configureResolvers(ctx context.Context) error {
	if w.dnsMode == useVC || w.dnsMode == onlyTCP {
		if err := w.Hub.Drop(rig.Filter{Protocol: "udp", Port: 53}); err != nil {
			return err
		}
	}
	if w.faultAt(0) != unconfigured {
		return w.setResolvConf(w.resolvConf())
	}
	if err := w.setResolvConf(""); err != nil {
		return err
	}
	w.after(ctx, w.phases[0].lasts, func() error { return w.setResolvConf(w.resolvConf()) })
	return nil
}

func (w *world) injectNetworkFaults(ctx context.Context) error {
	if w.networkLate > 0 {
		if err := w.setConnected(false); err != nil {
			return err
		}
		w.after(ctx, w.networkLate, func() error { return w.setConnected(true) })
	}
	if w.packetLoss > 0 {
		if err := w.losePackets(ctx); err != nil {
			return err
		}
	}
	if w.namesake == duringOutage {
		return w.suspend(ctx, 2500*time.Millisecond, w.firstOfName())
	}
	return nil
}

// startActors keeps the same pace in both twins, unless the actors wait for one another.
func (w *world) startActors(ctx context.Context, z *zone) {
	if w.event == disksLost {
		w.startComebacks(ctx, z.began)
		return
	}
	for i, a := range w.actors {
		if i == len(w.actors)-1 {
			sleep(ctx, time.Until(z.began.Add(w.lastStartsAt)))
			if ctx.Err() != nil {
				return
			}
		}
		waitedFor := w.ordered && a.server
		if waitedFor {
			z.publish(w.serverAgents[:i+1])
		}
		w.startActor(a)
		if waitedFor {
			a.awaitListening(ctx)
		} else {
			sleep(ctx, time.Second)
		}
	}
}

func (w *world) losePackets(ctx context.Context) error {
	for _, a := range w.actors {
		if err := a.host.Drop(rig.Filter{Percent: 30}); err != nil {
			return err
		}
		w.after(ctx, w.packetLoss, a.host.DropNothing)
	}
	return nil
}

func (w *world) setConnected(connected bool) error {
	for _, a := range w.actors {
		if err := w.SetConnected(a.host, connected); err != nil {
			return err
		}
	}
	return nil
}

// suspend stops a and cuts it off, as a paused machine is. An agent that ran on would suspect
// the others and miss their answers, which would harm either twin at random.
func (w *world) suspend(ctx context.Context, lasts time.Duration, a *agent) error {
	process := a.process.Load()
	process.Signal(syscall.SIGSTOP)
	w.after(ctx, lasts, func() error {
		err := w.SetConnected(a.host, true)
		process.Signal(syscall.SIGCONT)
		// A full sync tells it that it is suspected. Gossip alone might not do so in time.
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

// after runs do in the background once pause has passed, unless ctx ends first.
func (w *world) after(ctx context.Context, pause time.Duration, do func() error) {
	w.background.Go(func() {
		if !sleep(ctx, pause) {
			return
		}
		if err := do(); err != nil {
			w.abort(err)
		}
	})
}

func (w *world) setResolvConf(text string) error {
	for _, a := range w.actors {
		if err := a.host.SetResolvConf(text); err != nil {
			return err
		}
	}
	return nil
}
