package rejoin

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
)

var errNoLeader = errors.New("there is no leader")

// freeNameInCatalog is for an agent with a new ID. It is done once a leader's catalog has no other ID under its name.
//
// The catalog gives a name to a new ID only after the leader has seen a member of that name fail. A leader that
// has only ever met the new agent never does. So the name stays held, with the former agent's services and locks.
// This has the leader see the running agent fail for a moment.
func (l *Loop) freeNameInCatalog(ctx context.Context) (done bool) {
	const mostTries = 3
	if l.NewID == "" {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, 3*callTime)
	defer cancel()
	leader, holder, err := l.readHolder(ctx)
	switch {
	case mayPass(err):
		return false
	case err != nil:
		l.log.Info("cannot tell whether the catalog keeps this name for an older node ID; `consul-init doctor` can", "reason", err)
		return true
	case holder.ID == "" || strings.EqualFold(holder.ID, l.NewID):
		return true
	}

	l.heldLooks++
	switch {
	case l.heldLooks == 1:
		// A new leader may be about to free the name by itself.
		return false
	case l.heldLooks > 1+mostTries:
		l.log.Warn("the catalog still keeps this name for an older node ID. Run `consul-init doctor` for the fix.", "id", holder.ID)
		return true
	case l.answersAt(ctx, holder.Address):
		l.log.Warn("the name is taken: its holder is alive, and is left alone. Give one of them another -node.", "address", holder.Address)
		return true
	}
	l.failOnceAt(ctx, leader, holder)
	return false
}

// readHolder returns the leader's raft address, and the node that holds the agent's name in its catalog.
// A node that has failed holds no name, and one that the token may not read is not seen.
func (l *Loop) readHolder(ctx context.Context) (string, consulapi.Node, error) {
	api, err := l.API.WithToken(l.Token)
	if err != nil {
		return "", consulapi.Node{}, err
	}
	leader, err := api.Leader(ctx)
	if err != nil || leader == "" {
		return "", consulapi.Node{}, cmp.Or(err, errNoLeader)
	}
	node, hasFailed, err := api.CurrentCatalogNode(ctx, l.Name)
	if hasFailed {
		node = consulapi.Node{}
	}
	return leader, node, err
}

// mayPass is true of the errors of an agent that is starting, or that has no leader yet.
func mayPass(err error) bool {
	return errors.Is(err, errNoLeader) || errors.Is(err, consulapi.ErrNoAnswer) || consulapi.ServerFailed(err) || isTooEarly(err)
}

// answersAt reports whether another agent of this name runs on a host. The catalog does not tell its port.
func (l *Loop) answersAt(ctx context.Context, host string) bool {
	own := l.Self.Member()
	ip, err := netip.ParseAddr(host)
	if err != nil || ip == own.Addr() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, callTime/2)
	defer cancel()
	return l.client.Ping(ctx, netip.AddrPortFrom(ip, own.Port()), l.Name) == gossip.Present
}

// failOnceAt acts only if the leader's member of this name is the agent itself, so no other member can be hit.
func (l *Loop) failOnceAt(ctx context.Context, leaderRaftAddr string, holder consulapi.Node) {
	ours, _ := l.readList(ctx, l.Self.LocalAddr()) // an agent that has ended has no servers
	leader, listed := ours.ServerAt(leaderRaftAddr)
	if !listed || leader.Name == l.Name {
		return
	}
	theirs, _ := l.readList(ctx, leader.Addr)
	self, listed := theirs.Named(l.Name)
	isSelf := listed && self.Addr == l.Self.Member() && self.ID() == l.NewID
	if !isSelf || !self.Running() {
		return
	}
	if err := l.client.FailOnce(ctx, leader, self); err != nil {
		l.log.Debug("the leader has not seen the agent fail", "error", err)
		return
	}
	l.log.Info("the catalog kept this name for an older node ID, so the leader was made to see the name fail once",
		"id", holder.ID, "address", holder.Address)
}
