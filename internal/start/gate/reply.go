package gate

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

var errNoAnswer = errors.New("no answer in time")

// reply is what one address said.
type reply struct {
	peer   netip.AddrPort
	status PeerStatus
	list   gossip.List
	// err says why there is no list.
	err error
	// proof has no Match if the peer said nothing about the key.
	proof gossip.KeyProof
	// keyInUse is the index in the agent's keyring of the key that the peer speaks with.
	keyInUse int
	at       time.Time
}

func (r reply) hasUsableList() bool { return r.err == nil && r.status.mayBeOurs() }

// ask finds out what is at one address.
func (a asker) ask(ctx context.Context, peer netip.AddrPort) reply {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answersPings := a.pingIfSlow(ctx, peer)
	r := a.pullList(ctx, peer)
	if r.status == Silent && answersPings.Load() {
		r.status = AnswersLost
	}
	r.at = time.Now()
	return r
}

// pingIfSlow tells a dead address from an agent behind a bad link, where TCP needs luck and a few of many pings get through.
// That matters only for an agent that has a cluster to lose, and for an address that it does not know.
func (a asker) pingIfSlow(ctx context.Context, peer netip.AddrPort) *atomic.Bool {
	const (
		slow    = 200 * time.Millisecond
		pingers = 3
	)
	var answered atomic.Bool
	if !a.Policy.Veto.GuardsOwnCluster || slices.Contains(a.Disk.V.Remembered.Peers, peer) {
		return &answered
	}
	for range pingers {
		go func() {
			if process.Sleep(ctx, slow) && contact.Gossip(a.Local).PingUDP(ctx, peer, "") == gossip.Present {
				answered.Store(true)
			}
		}()
	}
	return &answered
}

// statusIfAnswersAreLost is the status of an agent with our key whose answers did not all come.
func (a asker) statusIfAnswersAreLost() PeerStatus {
	if a.Policy.Veto.GuardsOwnCluster {
		return AnswersLost
	}
	return Unsure
}

func (a asker) pullList(ctx context.Context, peer netip.AddrPort) reply {
	r := reply{peer: peer}
	connecting, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	conn, err := gossip.Dial(connecting, peer)
	if err != nil {
		r.err = shorten(err)
		r.status = withoutAgent(r.err)
		return r
	}
	if a.Key.ChoosesKey() {
		r.keyInUse, _ = contact.Gossip(a.Local).KeyInUse(ctx, peer)
	}
	client := a.gossipWith(r.keyInUse)
	r.list, r.err = client.MembersOver(ctx, conn, peer)
	if r.err != nil && ctx.Err() != nil {
		r.err = errNoAnswer
	}
	r.status, r.proof = a.classify(ctx, client, r)
	return r
}

// classify tells what kind of peer gave r, and what that peer makes of our key.
func (a asker) classify(ctx context.Context, client gossip.Client, r reply) (PeerStatus, gossip.KeyProof) {
	datacenter := a.Config.Datacenter.V
	if waiting, isGate := errors.AsType[*gossip.WaitingError](r.err); isGate {
		if waiting.Datacenter != datacenter {
			return Foreign, gossip.KeyProof{}
		}
		return Waiting, gossip.KeyProof{Peer: r.peer, Match: gossip.Accepted, CanTalk: true}
	}
	if theirs := r.list.Datacenter(); theirs != "" && theirs != datacenter {
		return Foreign, gossip.KeyProof{}
	}

	// A list mostly shows that the peer takes our key. Where it does not, a ping does.
	proof, proved := client.ProofFrom(r.list)
	if r.err != nil || !proved {
		proof, _ = client.ProveKey(ctx, r.peer)
	}
	switch {
	case r.err == nil:
		return a.whoseCluster(ctx, r.list), proof
	case proof.CanTalk || proof.Match == gossip.Accepted:
		// It has our key, and is too busy to give its list.
		return a.statusIfAnswersAreLost(), proof
	case proof.Match != 0:
		// It has answered about the key, and not with a yes.
		return RefusesKey, proof
	}
	return withoutAgent(r.err), proof
}

// withoutAgent is the status of an address at which no agent showed itself.
func withoutAgent(err error) PeerStatus {
	if errors.Is(err, errNoAnswer) {
		return Silent
	}
	return Closed
}

// whoseCluster compares a peer's pool with what the agent's own disk remembers.
func (a asker) whoseCluster(ctx context.Context, list gossip.List) PeerStatus {
	ctx, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()
	if a.wouldBridge(ctx, list) {
		return Stranger
	}
	ours := samecluster.Side{
		Blank: a.Policy.Role != agent.ServerWithState,
		Raft:  samecluster.Stored(a.Disk.V.Raft),
	}
	if samecluster.CompareByList(ours, list) == samecluster.Ours {
		return Ours
	}
	theirs := contact.Side(ctx, contact.RPC(a.Local), list)
	switch samecluster.Compare(ours, theirs, false) {
	case samecluster.Ours:
		return Ours
	case samecluster.Another:
		return Stranger
	}
	// Servers that refuse us have answered, but those that have run out of time may yet.
	if len(theirs.Raft) == 0 && ctx.Err() != nil {
		return a.statusIfAnswersAreLost()
	}
	return Unsure
}

// gossipWith returns a client whose primary key is the given one of the agent's keyring.
func (a asker) gossipWith(keyInUse int) gossip.Client {
	client := contact.Gossip(a.Local)
	client.Keys = agent.WithPrimary(client.Keys, keyInUse)
	return client
}

// shorten drops the addresses from a network error, since the messages name the peer themselves.
func shorten(err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return errNoAnswer
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err
	}
	return err
}
