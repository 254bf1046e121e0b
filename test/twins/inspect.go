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
	foreignJoined    harm = "the foreign cluster was joined"
	foreignLostData  harm = "the foreign cluster lost data"
	neverHealthy     harm = "the cluster never became healthy"
	stillHeld        harm = "a server still waited when all were back"
	lostWithItsDisks harm = "a write was lost with all the disks that had it"
)

// isLasting is true of the harms after which no further step is played.
func (h harm) isLasting() bool {
	switch h {
	case dataLost, historyBroken, foreignJoined, foreignLostData, lostWithItsDisks:
		return true
	default:
		return false
	}
}

// healthy returns nil if agents are one cluster, and offer their services.
func healthy(agents []*agent) error {
	_, err := registrations(agents)
	return err
}

// registrations fails unless agents are healthy. What it has read by then it still returns, which spares asking twice.
func registrations(agents []*agent) (map[*agent]registration, error) {
	if err := rig.Healthy(apisOf(agents)...); err != nil {
		return nil, err
	}
	known := map[*agent]registration{}
	for _, a := range agents {
		state, err := a.readCatalog()
		if err != nil || state.serviceIndex == 0 {
			return known, errors.Join(fmt.Errorf("the service of %s is not on offer", a.name), err)
		}
		state.votes = a.server // rig.Healthy has seen each server's vote
		known[a] = state
	}
	return known, nil
}

// registration is what the catalog and raft hold of an agent, and so what it can lose.
// Its raft indexes show a loss even if that was made good between two looks.
type registration struct {
	// serviceIndex and checkIndex are where its service was registered and its health last changed.
	// Both are 0 unless the service passes, at the agent's own address.
	serviceIndex, checkIndex uint64
	// nodeIndex is where the catalog took the node in, under nodeID.
	nodeIndex uint64
	nodeID    string
	votes     bool
}

// registration returns an error if the cluster gives no answer through a.
func (a *agent) registration() (registration, error) {
	if !a.hasLeader() {
		return registration{}, errors.New("no leader")
	}
	state, err := a.readCatalog()
	if err != nil || !a.server {
		return state, err
	}

	raft, err := a.api.Operator().RaftGetConfiguration(nil)
	if err != nil {
		return registration{}, err
	}
	state.votes = slices.ContainsFunc(raft.Servers, func(s *api.RaftServer) bool {
		return s.Voter && s.Address == a.host.Addr.String()+":8300"
	})
	return state, nil
}

// readCatalog uses consistent reads, because a new leader answers others while it still replays its log.
func (a *agent) readCatalog() (registration, error) {
	passing, _, err := a.api.Health().Service(a.service, "", true, consistent)
	if err != nil {
		return registration{}, err
	}
	if len(passing) == 1 && passing[0].Node.Address == a.host.Addr.String() && len(passing[0].Checks) > 0 {
		entry := passing[0]
		return registration{
			serviceIndex: entry.Service.CreateIndex,
			checkIndex:   entry.Checks[0].ModifyIndex,
			nodeIndex:    entry.Node.CreateIndex,
			nodeID:       entry.Node.ID,
		}, nil
	}

	node, _, err := a.api.Catalog().Node(a.name, consistent)
	if err != nil || node == nil {
		return registration{}, err
	}
	return registration{nodeIndex: node.Node.CreateIndex, nodeID: node.Node.ID}, nil
}

// bystander is an agent that the event leaves alone.
type bystander struct {
	*agent
	title  string
	before registration
}

// noteBystanders notes what each of them has before the event.
func (w *world) noteBystanders() error {
	w.bystanders = nil
	for _, a := range w.bystanderAgents() {
		b := bystander{agent: a, title: w.title(a)}
		err := rig.Poll(setupTimeout, pollEvery, func() (err error) {
			b.before, err = a.registration()
			return err
		})
		if err != nil {
			return err
		}
		w.bystanders = append(w.bystanders, b)
	}
	return nil
}

func (w *world) bystanderAgents() []*agent {
	return slices.DeleteFunc(w.members(), func(a *agent) bool { return slices.Contains(w.actors, a) })
}

func (b bystander) losses(now registration) []harm {
	var harms []harm
	if now.serviceIndex != b.before.serviceIndex || now.checkIndex != b.before.checkIndex {
		harms = append(harms, harm(b.title+" lost its service"))
	}
	if now.nodeIndex != b.before.nodeIndex || now.nodeID != b.before.nodeID {
		harms = append(harms, harm(b.title+" lost its ID"))
	}
	if b.before.votes && !now.votes {
		harms = append(harms, harm(b.title+" lost its vote"))
	}
	return harms
}

// harms returns what has been lost, and what is out of reach for now because
// the cluster gives no answer. It asks only for the registrations that are not known.
func (w *world) harms(known map[*agent]registration) (lost, outOfReach []harm) {
	for _, b := range w.bystanders {
		if now, ok := known[b.agent]; ok {
			lost = append(lost, b.losses(now)...)
			continue
		}
		now, err := b.registration()
		if err != nil {
			outOfReach = append(outOfReach, b.losses(registration{})...)
			continue
		}
		lost = append(lost, b.losses(now)...)
	}
	for _, a := range w.everyone {
		if w.userEvents.takeRepeat(a) {
			lost = append(lost, w.repeatAt(a))
		}
	}
	if w.foreign != nil && w.foreign.hasJoined() {
		lost = append(lost, foreignJoined)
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
	switch {
	case w.losesEveryCopy(): // no history can be linearizable without the last writes
		if w.ours.lacksWrittenOff(w.serverAgents...) {
			o.suffer(lostWithItsDisks)
		}
	case !w.ours.history.linearizable():
		o.suffer(historyBroken)
	}
	if w.foreign != nil {
		if w.theirs.lostAWrite(w.foreign) || !w.theirs.history.linearizable() {
			o.suffer(foreignLostData)
		}
	}
	for _, a := range w.everyone {
		if w.userEvents.takeRepeat(a) {
			o.suffer(w.repeatAt(a))
		} else if !o.healthy && slices.Contains(w.actors, a) {
			// An actor that has not joined yet may still get the event twice when it does.
			o.outOfReach = append(o.outOfReach, w.repeatAt(a))
		}
	}
}

func (w *world) repeatAt(a *agent) harm { return harm(w.title(a) + " got an event twice") }
