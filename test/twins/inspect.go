//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

// harm is a loss in words. Equal losses have equal words in both twins.
type harm string

const (
	dataLost         harm = "an acknowledged write was lost"
	historyBroken    harm = "the KV history is not linearizable"
	strangerJoined   harm = "the foreign cluster was joined"
	strangerLostData harm = "the foreign cluster lost data"
	neverHealthy     harm = "the cluster never became healthy"
)

func (h harm) isLasting() bool {
	return slices.Contains([]harm{dataLost, historyBroken, strangerJoined, strangerLostData}, h)
}

// healthy returns nil if agents are one cluster, and offer their services.
func healthy(agents []*agent) error {
	if err := rig.Healthy(clientsOf(agents)...); err != nil {
		return err
	}
	for _, a := range agents {
		if held, err := a.holdings(); err != nil || held.registered == 0 {
			return errors.Join(fmt.Errorf("the service of %s is not on offer", a.name), err)
		}
	}
	return nil
}

// holdings are what an agent can lose.
type holdings struct {
	// registered and checked are the raft indexes at which its service was
	// registered and its health last changed. They show a loss between two looks.
	// Both are 0 unless the service passes, at the agent's own address.
	registered, checked uint64
	// listed is the index at which the catalog took the node in, under id.
	listed uint64
	id     string
	votes  bool
}

// hasLeader comes before other calls, which would each wait for one.
func (a *agent) hasLeader() bool {
	leader, _ := a.api.Status().Leader() // an agent that is not up has none
	return leader != ""
}

// holdings returns an error if the cluster gives no answer through a.
func (a *agent) holdings() (held holdings, err error) {
	if !a.hasLeader() {
		return held, errors.New("no leader")
	}
	// A new leader answers other reads while it still replays its log.
	entries, _, err := a.api.Health().Service(a.service, "", true, consistent)
	if err != nil {
		return held, err
	}
	if len(entries) == 1 && entries[0].Node.Address == a.host.Addr.String() && len(entries[0].Checks) > 0 {
		held.registered, held.checked = entries[0].Service.CreateIndex, entries[0].Checks[0].ModifyIndex
		held.listed, held.id = entries[0].Node.CreateIndex, entries[0].Node.ID
	} else if node, _, err := a.api.Catalog().Node(a.name, consistent); err != nil {
		return held, err
	} else if node != nil {
		held.listed, held.id = node.Node.CreateIndex, node.Node.ID
	}
	if !a.server {
		return held, nil
	}
	raft, err := a.api.Operator().RaftGetConfiguration(nil)
	held.votes = err == nil && slices.ContainsFunc(raft.Servers, func(s *api.RaftServer) bool {
		return s.Voter && s.Address == a.host.Addr.String()+":8300"
	})
	return held, err
}

// bystander is an agent that the event leaves alone.
type bystander struct {
	*agent
	title  string
	before holdings
}

func (w *world) noteHoldings(agents []*agent) (bystanders []bystander, err error) {
	for _, a := range agents {
		b := bystander{agent: a, title: w.title(a)}
		err = errors.Join(err, rig.Poll(preludeTimeout, pollEvery, func() (err error) { b.before, err = a.holdings(); return err }))
		bystanders = append(bystanders, b)
	}
	return bystanders, err
}

func (w *world) bystanderAgents() []*agent {
	return slices.DeleteFunc(w.members(), func(a *agent) bool { return slices.Contains(w.actors, a) })
}

func (b bystander) losses(now holdings) (harms []harm) {
	if now.registered != b.before.registered || now.checked != b.before.checked {
		harms = append(harms, harm(b.title+" lost its service"))
	}
	if now.listed != b.before.listed || now.id != b.before.id {
		harms = append(harms, harm(b.title+" lost its ID"))
	}
	if b.before.votes && !now.votes {
		harms = append(harms, harm(b.title+" lost its vote"))
	}
	return harms
}

// harms returns what has been lost, and what is out of reach for now because
// the cluster gives no answer.
func (w *world) harms() (lost, outOfReach []harm) {
	for _, b := range w.bystanders {
		if now, err := b.holdings(); err == nil {
			lost = append(lost, b.losses(now)...)
		} else {
			outOfReach = append(outOfReach, b.losses(holdings{})...)
		}
	}
	for _, a := range w.everyone {
		if w.watches.takeRepeat(a) {
			lost = append(lost, w.repeatAt(a))
		}
	}
	if w.stranger != nil && w.stranger.hasJoined() {
		lost = append(lost, strangerJoined)
	}
	return lost, outOfReach
}

// audit judges the traffic, at the end of a step.
func (w *world) audit(o *outcome) {
	lost, outOfReach := w.lockHarms()
	o.suffer(lost...)
	o.outOfReach = append(o.outOfReach, outOfReach...)
	if w.ours.lostAWrite(w.serverAgents...) {
		o.suffer(dataLost)
	}
	if !w.ours.history.linearizable() {
		o.suffer(historyBroken)
	}
	if w.stranger != nil && (w.theirs.lostAWrite(w.stranger) || !w.theirs.history.linearizable()) {
		o.suffer(strangerLostData)
	}
	for _, a := range w.everyone {
		if w.watches.takeRepeat(a) {
			o.suffer(w.repeatAt(a))
		} else if !o.healthy && slices.Contains(w.actors, a) {
			o.outOfReach = append(o.outOfReach, w.repeatAt(a)) // it may yet, when it gets in
		}
	}
}

func (w *world) repeatAt(a *agent) harm { return harm(w.title(a) + " got an event twice") }
