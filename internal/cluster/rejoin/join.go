package rejoin

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

var (
	errAnotherCluster = errors.New("it belongs to another cluster")
	errUnproved       = errors.New("nothing shows that it belongs to this cluster")
	errNotListed      = errors.New("the agent still does not list the peer. " +
		"If the peer has moved, gossip keeps its name for the old address until 30 s after it gave that address up")
)

// whoseFunc finds out whether another pool is the agent's cluster.
type whoseFunc func(ctx context.Context, own ownPool, theirs gossip.List) samecluster.Relation

// refusal is why the agent was not joined to a peer.
type refusal struct {
	peer netip.AddrPort
	why  string
}

// joinIfOurs joins the agent to another pool if that is its cluster, and logs what came of it.
func (l *Loop) joinIfOurs(ctx context.Context, own ownPool, theirs gossip.List, whose whoseFunc) error {
	err := mayJoin(ctx, own, theirs, whose)
	if err == nil {
		err = l.join(ctx, own.list, theirs)
	}
	if err == nil {
		err = l.awaitListed(ctx, own.list, theirs)
	}
	if err == nil {
		l.Joins++
		l.log.Info("joined the agent to a peer", "peer", theirs.From)
		return nil
	}

	refused := refusal{peer: theirs.From, why: err.Error()}
	if isTooEarly(err) || l.warned[refused] || ctx.Err() != nil {
		return err
	}
	l.warned[refused] = true
	if errors.Is(err, errNotListed) {
		l.log.Warn("a join did not take", "peer", theirs.From, "error", err)
	} else {
		l.log.Warn("not joining the agent to a peer", "peer", theirs.From, "error", err)
	}
	return err
}

// awaitListed is nil once the agent's member list shows a join. Consul reports
// success even if it has dropped the peer, and merges an introduction only after its reply.
func (l *Loop) awaitListed(ctx context.Context, before, theirs gossip.List) error {
	const pause = 50 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, callTime/2)
	defer cancel()
	for {
		after, err := l.client.Members(ctx, l.Self.LocalAddr())
		if err == nil && showsJoin(before, after, theirs) {
			return nil
		}
		if !process.Sleep(ctx, pause) {
			return errNotListed
		}
	}
}

// showsJoin reports whether the agent has come to list the peer that gave theirs.
func showsJoin(before, after, theirs gossip.List) bool {
	if theirs.RunsAt(theirs.From) {
		return after.RunsAt(theirs.From)
	}
	// The peer advertises another address, as behind a ClusterIP, so any new member of its pool counts.
	return slices.ContainsFunc(theirs.Members, func(m gossip.Member) bool {
		return after.RunsAt(m.Addr) && !before.RunsAt(m.Addr)
	})
}

func mayJoin(ctx context.Context, own ownPool, theirs gossip.List, whose whoseFunc) error {
	if err := gossip.Joinable(own.list, theirs); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	switch whose(ctx, own, theirs) {
	case samecluster.Ours:
		return nil
	case samecluster.Another:
		return errAnotherCluster
	}
	return errUnproved
}

// isTooEarly is true if Consul has yet to open its HTTP API.
func isTooEarly(err error) bool { return neterr.Refused(err) }

// join prefers Consul's own join, the only one that keeps old user events from being delivered.
// If ACLs forbid that, or it hangs behind Consul's own lookups, the two pools are introduced over gossip.
func (l *Loop) join(ctx context.Context, ours, theirs gossip.List) error {
	err := l.joinThroughAPI(ctx, theirs.From)
	if err == nil || isTooEarly(err) {
		return err
	}

	// Without ACLs only another join keeps the API waiting. While that runs, serf ignores the old events of an introduction too.
	isJoining := errors.Is(err, consulapi.ErrNoAnswer) && !l.ACLs
	// Members of one pool exchange their events at each full sync anyway.
	isInPool := ours.RunsAt(theirs.From)
	if !isJoining && !isInPool && gossip.HandsOverUserEvents(ours, theirs) {
		return fmt.Errorf("the agent's API does not permit it, and any other way would hand the agent old user events. "+
			"Unless Consul's own retry_join still runs, run `consul join %v` there", theirs.From)
	}

	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return l.client.Introduce(ctx, ours, theirs)
}

func (l *Loop) joinThroughAPI(ctx context.Context, peer netip.AddrPort) error {
	api, err := l.API.Anonymous()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return api.Join(ctx, peer)
}
