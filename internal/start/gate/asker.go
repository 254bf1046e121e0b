package gate

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

const (
	// connectTime is short, since the address of a deleted pod often says nothing at all.
	connectTime = time.Second
	// questionTime bounds the pings and status calls that follow a member list.
	questionTime = time.Second
	// voterGrace is what a silent voter gets once the others have answered, if this server is needed.
	voterGrace = 200 * time.Millisecond
	// batchTime is for all the questions of one batch.
	batchTime = 2 * time.Second
)

// asker finds out what is at the peers' addresses, by asking each for its member list.
// That joins nothing. The list shows whose cluster the peer is in, and whether that cluster
// still has an entry for this agent's former self.
type asker struct {
	agent.Local
	// isNeeded reports whether the cluster lacks a quorum that this server would complete.
	isNeeded func() bool
}

// askBatch asks as few peers as it can. listed are those that the join entries give now.
// unlisted are others that may be of the cluster, such as those of the serf snapshot.
//
// It asks one peer after another, and stops once the lists say enough. It does not wait long
// for any one: the next is asked as soon as one has replied, or has had its head start.
func (a asker) askBatch(ctx context.Context, listed, unlisted []netip.AddrPort) []reply {
	ctx, cancel := context.WithTimeout(ctx, batchTime)
	defer cancel()

	unasked := orderOfAsking(listed, unlisted)
	awaited := slices.Clone(unasked)
	incoming := make(chan reply, len(unasked))
	var replies []reply
	var graceOver <-chan time.Time
	underWay := 0
	for len(awaited) > 0 {
		var headStartOver <-chan time.Time
		if len(unasked) > 0 && a.mayAskOneMore(underWay) {
			peer := unasked[0]
			unasked = unasked[1:]
			underWay++
			go func() { incoming <- a.ask(ctx, peer) }()
			headStartOver = time.After(a.headStart())
		}
		select {
		case <-headStartOver:
		case <-graceOver:
			if a.isNeeded() {
				return replies
			}
			graceOver = time.After(voterGrace)
		case latest := <-incoming:
			underWay--
			replies = append(replies, latest)
			needless := a.needlessAfter(replies, listed)
			unasked = slices.DeleteFunc(unasked, needless)
			awaited = slices.DeleteFunc(awaited, needless)
			if graceOver == nil && a.areOwnVoters(awaited) {
				graceOver = time.After(voterGrace)
			}
		}
	}
	return replies
}

// needlessAfter returns a test for the peers that need no longer be asked or awaited: the one that has
// just replied and, once the lists say enough, all but the listed ones that may be of another cluster.
func (a asker) needlessAfter(replies []reply, listed []netip.AddrPort) func(netip.AddrPort) bool {
	latest := replies[len(replies)-1]
	enough := a.haveEnough(replies)
	return func(peer netip.AddrPort) bool {
		switch {
		case peer == latest.peer:
			return true
		case !enough:
			return false
		}
		return !slices.Contains(listed, peer) || !a.mayBeStranger(peer, latest.list)
	}
}

// orderOfAsking takes a few peers of each kind by turns, so that dead addresses of one kind cannot use up all the time.
func orderOfAsking(listed, unlisted []netip.AddrPort) []netip.AddrPort {
	listed = contact.Sample(listed)
	unlisted = contact.Sample(unlisted)
	var order []netip.AddrPort
	for i := range max(len(listed), len(unlisted)) {
		if i < len(listed) {
			order = append(order, listed[i])
		}
		if i < len(unlisted) {
			order = append(order, unlisted[i])
		}
	}
	return order
}

// areOwnVoters reports whether each of peers is on the host of a server in the agent's raft configuration.
func (a asker) areOwnVoters(peers []netip.AddrPort) bool {
	raft := samecluster.Stored(a.Disk.V.Raft)
	for _, peer := range peers {
		if !slices.ContainsFunc(raft, func(s samecluster.Server) bool { return s.Addr.Addr() == peer.Addr() }) {
			return false
		}
	}
	return true
}

// headStart is how long one peer gets to reply before the next is asked too.
func (a asker) headStart() time.Duration {
	switch a.Policy.Role {
	case agent.Client:
		// Clients often start by the hundred, so each gives a peer time to answer before it asks the next.
		return 400 * time.Millisecond
	case agent.NewServer:
		return 50 * time.Millisecond
	}
	// A server with raft state must hear every listed peer anyway, and its vote may be needed.
	return 0
}

// mayAskOneMore keeps a crowd of clients from adding to the load on peers that are too busy to reply.
func (a asker) mayAskOneMore(underWay int) bool {
	const mostForAClient = 3
	return a.Policy.Role != agent.Client || underWay < mostForAClient
}

// haveEnough reports whether the latest of replies brought a list that ends the search for one.
func (a asker) haveEnough(replies []reply) bool {
	const mostLists = 3
	latest := replies[len(replies)-1]
	if !latest.hasUsableList() {
		return false
	}
	lists := 0
	for _, r := range replies {
		if r.hasUsableList() {
			lists++
		}
	}
	return lists >= mostLists || a.isConclusive(latest.list)
}

// isConclusive is true if list settles whether the cluster has an entry for the agent's former self.
// A peer that has itself just restarted may not know of it yet.
func (a asker) isConclusive(list gossip.List) bool {
	if _, listsUs := list.Named(a.Config.NodeName.V); listsUs {
		return true
	}
	// An agent that has moved knows that it had a former self, so it keeps looking.
	return len(list.Members) > 1 && !a.HasMoved()
}

// mayBeStranger is true of a listed peer that must be heard although another has given a good list.
// Consul joins every listed peer, so one of another cluster is enough to merge the two.
func (a asker) mayBeStranger(peer netip.AddrPort, good gossip.List) bool {
	switch {
	case a.Policy.Role == agent.ServerWithState:
		// Its data is at stake, and even an address in the list may have passed to another cluster.
		return true
	case a.Policy.HasFormerPool:
		return peer != good.From && !good.RunsAt(peer)
	}
	// An agent that has never had a cluster cannot tell a stranger anyway.
	return false
}
