package gate

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/kin"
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
	answer Answer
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

// askSome asks in order, and no more peers than it must. The next is tried when
// one is of no use, or has had its head start. A server with data hears all the
// listed peers out, since any of them may be a stranger, and a client those that its pool lacks.
func (a asker) askSome(ctx context.Context, listed, others []netip.AddrPort) (replies []reply) {
	const mostLists = 3
	ctx, cancel := context.WithTimeout(ctx, replyTime)
	defer cancel()
	connecting, stopConnecting := context.WithTimeout(ctx, askingTime)
	defer stopConnecting()
	listed = sample(listed)
	queue, mustHear, headStart := slices.Concat(listed, sample(others)), []netip.AddrPort(nil), 50*time.Millisecond
	switch {
	case a.Policy.Role == agent.ServerWithState:
		mustHear, headStart = listed, 0
	case a.hasMoved(): // those who knew the old address are the ones to tell
		slices.Reverse(queue)
	}
	if a.Policy.Role == agent.Client { // they start in crowds
		headStart = 400 * time.Millisecond
	}
	came, asked, lists, enough := make(chan reply, len(queue)), 0, 0, false
	for len(replies) < len(queue) && (!enough || len(mustHear) > 0) {
		var impatient <-chan time.Time
		if asked < len(queue) {
			go func(peer netip.AddrPort) { came <- a.ask(ctx, connecting, peer) }(queue[asked])
			asked, impatient = asked+1, time.After(headStart)
		}
		select {
		case <-impatient:
		case r := <-came:
			replies, mustHear = append(replies, r), slices.DeleteFunc(mustHear, func(peer netip.AddrPort) bool { return peer == r.peer })
			if r.err != nil || !r.answer.agrees() || enough {
				continue
			}
			lists++
			if enough = lists == mostLists || a.settles(r.list); enough && a.hasHome() {
				mustHear = slices.DeleteFunc(a.awayFromHome(listed, r.list), func(peer netip.AddrPort) bool {
					return slices.ContainsFunc(replies, func(r reply) bool { return r.peer == peer })
				})
				queue = slices.Concat(queue[:asked], slices.DeleteFunc(queue[asked:], func(peer netip.AddrPort) bool { return !slices.Contains(mustHear, peer) }))
			}
		}
	}
	return replies
}

// settles is false of a peer that has itself just restarted, and may not yet know of this agent's former self.
func (a asker) settles(list gossip.List) bool {
	_, listsUs := list.Named(a.Config.NodeName.V)
	return listsUs || len(list.Members) > 1 && !a.hasMoved()
}

func (a asker) hasMoved() bool {
	former := a.Disk.V.Memory.Self
	return former.IsValid() && former != a.Network.Member()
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
		r.keyInUse, _ = a.Gossip().KeyInUse(ctx, peer)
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
	case waits, isForeign(a.Local, r.list):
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

func (a asker) whose(ctx context.Context, list gossip.List) Answer {
	ours := kin.Side{Blank: a.Policy.Role != agent.ServerWithState, Raft: kin.Stored(a.Disk.V.Raft)}
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	if a.wouldBridge(ctx, list) {
		return Stranger
	}
	return [...]Answer{kin.Unknown: Unsure, kin.Ours: Ours, kin.Another: Stranger}[kin.WhosePool(ours, list, a.RPC().Poll(ctx))]
}

func (a asker) speaking(keyInUse int) gossip.Client {
	client := a.Gossip()
	client.Keys = agent.WithPrimary(client.Keys, keyInUse)
	return client
}

// sample spreads the agents that start together over the peers.
func sample(peers []netip.AddrPort) []netip.AddrPort {
	peers = slices.Clone(peers)
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	return peers[:min(len(peers), agent.MostAsked)]
}

func isForeign(l agent.Local, list gossip.List) bool {
	dc := list.Datacenter()
	return dc != "" && dc != l.Config.Datacenter.V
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
