package gate

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

const (
	// askingTime is for connecting: the address of a deleted pod often says nothing at all.
	askingTime = time.Second
	// replyTime is for all the questions of one batch.
	replyTime = 2 * time.Second
)

var errNoAnswer = errors.New("no answer in time")

// reply is what one address said.
type reply struct {
	peer   netip.AddrPort
	answer PeerStatus
	// err says why there is no list.
	list gossip.List
	err  error
	// proof has no Match if the peer said nothing about the key.
	proof    gossip.KeyProof
	keyInUse int
	at       time.Time
}

// asker puts the one question that the rules need: who are your members?
type asker struct{ agent.Local }

// askSome asks in order, and no more peers than it must. The next is tried when one is of no use, or has had its head start.
func (a asker) askSome(ctx context.Context, listed, others []netip.AddrPort) (replies []reply) {
	const mostLists = 3
	ctx, cancel := context.WithTimeout(ctx, replyTime)
	defer cancel()
	connecting, stopConnecting := context.WithTimeout(ctx, askingTime)
	defer stopConnecting()
	queue := slices.Concat(contact.Sample(listed), contact.Sample(others))
	if a.HasMoved() { // those who knew the old address are the ones to tell
		slices.Reverse(queue)
	}
	// Clients start in crowds.
	headStart := [...]time.Duration{agent.Client: 400 * time.Millisecond, agent.NewServer: 50 * time.Millisecond, agent.ServerWithState: 0}[a.Policy.Role]
	for came, unheard, lists := make(chan reply, len(queue)), slices.Clone(queue), 0; len(unheard) > 0; {
		var impatient <-chan time.Time
		if len(queue) > 0 {
			go func(peer netip.AddrPort) { came <- a.ask(ctx, connecting, peer) }(queue[0])
			queue, impatient = queue[1:], time.After(headStart)
		}
		select {
		case <-impatient:
		case r := <-came:
			enough := false
			if replies = append(replies, r); r.err == nil && r.answer.agrees() {
				lists++
				enough = lists >= mostLists || a.settles(r.list)
			}
			done := func(peer netip.AddrPort) bool {
				return peer == r.peer || enough && (!slices.Contains(listed, peer) || !a.mustHear(peer, r.list))
			}
			queue, unheard = slices.DeleteFunc(queue, done), slices.DeleteFunc(unheard, done)
		}
	}
	return replies
}

// mustHear is true of a listed peer that may be a stranger, for all that list shows.
func (a asker) mustHear(peer netip.AddrPort, list gossip.List) bool {
	return a.Policy.Role == agent.ServerWithState || a.hasHome() && peer != list.From && !list.RunsAt(peer)
}

// settles is false of a peer that has itself just restarted, and may not yet know of this agent's former self.
func (a asker) settles(list gossip.List) bool {
	_, listsUs := list.Named(a.Config.NodeName.V)
	return listsUs || len(list.Members) > 1 && !a.HasMoved()
}

func (a asker) ask(ctx, connecting context.Context, peer netip.AddrPort) (r reply) {
	r.peer = peer
	defer func() {
		if r.at = time.Now(); r.answer == Silent && !errors.Is(r.err, errNoAnswer) {
			r.answer = Closed
		}
	}()
	conn, err := gossip.Dial(connecting, peer)
	if r.err = shorten(err); err != nil {
		return r
	}
	if a.Key.ChoosesKey() {
		r.keyInUse, _ = contact.Gossip(a.Local).KeyInUse(ctx, peer)
	}
	client := a.speaking(r.keyInUse)
	if r.list, r.err = client.MembersOver(ctx, conn, peer); r.err != nil && ctx.Err() != nil {
		r.err = errNoAnswer
	}
	waiting, waits := errors.AsType[*gossip.WaitingError](r.err)
	switch {
	case waits && waiting.Datacenter == a.Config.Datacenter.V:
		r.answer, r.proof = Waiting, gossip.KeyProof{Peer: peer, Match: gossip.Accepted, CanTalk: true}
		return r
	case waits, r.list.Datacenter() != "" && r.list.Datacenter() != a.Config.Datacenter.V:
		r.answer = Foreign
		return r
	}
	var proved bool
	if r.proof, proved = client.ProofFrom(r.list); r.err != nil || !proved {
		r.proof, _ = client.ProveKey(ctx, peer)
	}
	switch {
	case r.err == nil:
		r.answer = a.whose(ctx, r.list)
	case r.proof.CanTalk || r.proof.Match == gossip.Accepted: // it is busy
		r.answer = Unsure
	case r.proof.Match != 0:
		r.answer = RefusesKey
	}
	return r
}

func (a asker) whose(ctx context.Context, list gossip.List) PeerStatus {
	ours := samecluster.Side{Blank: a.Policy.Role != agent.ServerWithState, Raft: samecluster.Stored(a.Disk.V.Raft)}
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	if a.wouldBridge(ctx, list) {
		return Stranger
	}
	return [...]PeerStatus{samecluster.Unknown: Unsure, samecluster.Ours: Ours, samecluster.Another: Stranger}[contact.WhosePool(ctx, contact.RPC(a.Local), ours, list)]
}

func (a asker) speaking(keyInUse int) gossip.Client {
	client := contact.Gossip(a.Local)
	client.Keys = agent.WithPrimary(client.Keys, keyInUse)
	return client
}

func shorten(err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return errNoAnswer
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err
	}
	return err
}
