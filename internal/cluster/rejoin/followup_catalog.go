package rejoin

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/liveness"
)

var errNoLeader = errors.New("there is no leader")

// freeNameInCatalog is for an agent with a new ID. It is done once a leader's catalog has no other ID under its name.
//
// The catalog gives a name to a new ID only after the leader has seen a member of that name fail. A leader that
// has only ever met the new agent never does. So the name stays held, with the former agent's services and locks.
// This has the leader see the running agent fail for a moment.
func (l *Loop) freeNameInCatalog(ctx context.Context) (done bool) {
	const mostFailures = 3
	if l.NewID == "" {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, 3*callTime)
	defer cancel()
	leaderRaftAddr, holder, err := l.readHolder(ctx)
	switch {
	case mayPass(err):
		return false
	case err != nil:
		l.log.Info("cannot tell whether the catalog keeps this name for an older node ID; `consul-init doctor` can", "reason", err)
		return true
	case holder.ID == "" || strings.EqualFold(holder.ID, l.NewID):
		return true
	}

	ours, _ := l.readList(ctx, l.Self.LocalAddr()) // an agent that has ended has no servers
	leader, isListed := ours.ServerAt(leaderRaftAddr)
	switch {
	case !isListed:
		return false
	case !l.sawNameHeld:
		// A new leader may be about to free the name by itself.
		l.sawNameHeld = true
		return false
	case l.failures == mostFailures || leader.Name == l.Name: // a leader cannot see itself fail
		l.log.Warn("the catalog still keeps this name for an older node ID. Run `consul-init doctor` for the fix.", "id", holder.ID)
		return true
	case l.mayRun(ctx, holder):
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

// mayRun takes a last look at the holder, as at any member that the cluster has given up: a leader
// that had not met this agent would have deregistered it. The catalog does not tell its port.
func (l *Loop) mayRun(ctx context.Context, holder consulapi.Node) bool {
	own := l.Self.Member()
	ip, err := netip.ParseAddr(holder.Address)
	if err != nil || ip == own.Addr() {
		return false
	}
	member := gossip.Member{Name: holder.Name, Addr: netip.AddrPortFrom(ip, own.Port()), State: gossip.Dead}
	return contact.Probe(ctx, l.client, gossip.List{}, member, liveness.Known{}) != gossip.Absent
}

// failOnceAt acts only if the leader lists the agent itself under this name, and no running member with the holder's ID.
func (l *Loop) failOnceAt(ctx context.Context, leader gossip.Member, holder consulapi.Node) {
	theirs, _ := l.readList(ctx, leader.Addr)
	self, listed := theirs.Named(l.Name)
	isSelf := listed && self.Addr == l.Self.Member() && self.ID() == l.NewID
	isHolder := func(m gossip.Member) bool { return m.Running() && strings.EqualFold(m.ID(), holder.ID) }
	if !isSelf || !self.Running() || slices.ContainsFunc(theirs.Members, isHolder) {
		return
	}

	l.failures++
	if err := l.client.FailOnce(ctx, leader, self); err != nil {
		l.log.Debug("the leader has not seen the agent fail", "error", err)
		return
	}
	l.log.Info("the catalog kept this name for an older node ID, so the leader was made to see the name fail once",
		"id", holder.ID, "address", holder.Address)
}
