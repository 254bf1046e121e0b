package rejoin

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/handover"
)

// replaceFormerSelf is for a server that has started at a new address, perhaps before its former self was
// proved gone. It finds a member that still has the old address, hands the name over there, and joins it.
// It returns true once there is no such member.
func (l *Loop) replaceFormerSelf(ctx context.Context) (done bool) {
	if !l.FormerSelf.Addr.IsValid() {
		return true
	}
	ours, err := l.readList(ctx, l.Self.LocalAddr())
	if err != nil {
		return false // Consul is still starting
	}
	theirs, former, found := l.findFormerSelf(ctx, ours)
	if !found {
		return true
	}

	if former.State != gossip.Left {
		err := handover.FreeNameOfRunning(ctx, l.Joiner, ours, theirs, former, l.log)
		if err != nil {
			l.log.Debug("no handover", "error", err)
			return errors.Is(err, handover.ErrAlive)
		}
	}

	// Both lists are as old as the wait for the proof was long.
	ours, ourErr := l.readList(ctx, ours.From)
	theirs, theirErr := l.readList(ctx, theirs.From)
	if ourErr == nil && theirErr == nil && ours.SharesMemberWith(theirs) {
		_ = l.join(ctx, ours, theirs) // the next try makes up for a failure
	}
	return false
}

// findFormerSelf goes by the old address and the old ID. A remembered peer may by now be of another cluster.
func (l *Loop) findFormerSelf(ctx context.Context, ours gossip.List) (gossip.List, gossip.Member, bool) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	peers := slices.Clone(l.FormerSelf.KnownTo)
	var servers []netip.AddrPort
	for _, server := range ours.Servers() {
		if server.Name != l.Name && !slices.Contains(peers, server.Addr) {
			servers = append(servers, server.Addr)
		}
	}

	for theirs := range l.client.MembersOfEach(ctx, append(peers, contact.Sample(servers)...)) {
		entry, listed := theirs.Named(l.Name)
		if listed && entry.Addr == l.FormerSelf.Addr && entry.ID() == l.FormerSelf.ID {
			return theirs, entry, true
		}
	}
	return gossip.List{}, gossip.Member{}, false
}

func (l *Loop) readList(ctx context.Context, peer netip.AddrPort) (gossip.List, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return l.client.Members(ctx, peer)
}
