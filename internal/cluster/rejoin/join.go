package rejoin

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

var (
	errAnotherCluster = errors.New("it belongs to another cluster")
	errUnproved       = errors.New("nothing shows that it belongs to this cluster")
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
		l.Joins++
		l.log.Info("joined the agent to a peer", "peer", theirs.From)
		return nil
	}
	refused := refusal{peer: theirs.From, why: err.Error()}
	if !isTooEarly(err) && !l.warned[refused] && ctx.Err() == nil {
		l.warned[refused] = true
		l.log.Warn("not joining the agent to a peer", "peer", theirs.From, "error", err)
	}
	return err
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

// join prefers Consul's own join, the only one that keeps old user events from being delivered again.
// If ACLs forbid that, or it hangs behind Consul's own lookups, the two pools are introduced over gossip.
func (l *Loop) join(ctx context.Context, ours, theirs gossip.List) error {
	if api, err := l.API.Anonymous(); err == nil {
		calling, cancel := context.WithTimeout(ctx, callTime)
		defer cancel()
		err := api.Join(calling, theirs.From)
		if err == nil || isTooEarly(err) {
			return err
		}
	}

	// Serf's event clock starts at 1, so a pool whose clock is still there has had no event.
	hasHadEvents := theirs.EventClock() != 1
	if l.WatchesEvents && hasHadEvents {
		return fmt.Errorf("the agent's API does not permit it or is busy, and any other way would run its event watches again. "+
			"Run `consul join %v` there", theirs.From)
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return l.client.Introduce(ctx, ours, theirs)
}
