package lifecycle

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/neterr"
)

const (
	// In a larger pool, a member list for each probe of each client would burden the leader.
	smallPool = 100

	fixName = "If the other runs, give one of them another -node, and leave the data directory out of disk images. If it is gone, restart this one with `consul-init run`."
)

// membership returns why the agent is not a live member under its own name, or
// nil if it is or nobody can tell. An agent that the pool refuses still names a
// leader, and lists itself as alive. refused is set if it has lost its name.
func (a *Connection) membership(ctx context.Context, leader string) (why *exit.Error, refused bool) {
	local, err := a.find()
	if err != nil || !a.isOnHostOf(local) {
		return a.inCatalog(ctx)
	}
	self := local.Network.Reach()
	if !local.Config.Server.V && len(local.Disk.V.Memory.Peers) > smallPool {
		if local.Gossip().Ping(ctx, self, "") == gossip.Absent {
			return a.stoppedGossip(ctx, local), true
		}
	} else if own, err := local.Gossip().Members(ctx, self); err == nil {
		return a.inPool(ctx, local, own, leader)
	} else if neterr.Refused(err) {
		return a.stoppedGossip(ctx, local), true
	}
	// Consul logs each request that it denies.
	if local.Config.ACLsEnabled() && !a.client.SendsToken() {
		return nil, false
	}
	return a.inCatalog(ctx)
}

// isOnHostOf is false if CONSUL_HTTP_ADDR may lead to another agent than local.
func (a *Connection) isOnHostOf(local running.Instance) bool {
	address := a.client.Address()
	if at, err := netip.ParseAddrPort(address); err == nil {
		return at.Addr().IsLoopback() || slices.Contains(local.Network.Local, at.Addr())
	}
	return strings.Contains(address, "/") || strings.HasPrefix(address, "localhost:")
}

// inPool compares the agent's own member list with the leader's.
func (a *Connection) inPool(ctx context.Context, local running.Instance, own gossip.List, leader string) (why *exit.Error, refused bool) {
	servers := own.Servers()
	i := slices.IndexFunc(servers, func(m gossip.Member) bool { rpc, _ := m.Port("port"); return rpc.String() == leader })
	if i < 0 {
		if !local.Config.Server.V {
			return nil, false
		}
		return a.unavailable(askDoctor, "follows the leader in raft, but does not have it among its live members, so it cannot pass writes on"), false
	}
	self, known := own.Named(local.Config.NodeName.V)
	theirs, _ := local.Gossip().Members(ctx, servers[i].Addr)
	switch entry, listed := theirs.Named(self.Name); {
	case !known || !listed:
	case entry.Addr != self.Addr:
		return a.nameHeld(self.Name, entry.Addr.String(), entry.ID() == self.ID()), true
	case !entry.Running():
		return a.unavailable(askDoctor, "is no live member: the leader lists it as failed"), false
	}
	return nil, false
}

// inCatalog is for where gossip cannot be asked.
func (a *Connection) inCatalog(ctx context.Context) (why *exit.Error, refused bool) {
	self, err := a.client.Self(ctx)
	if err != nil {
		return nil, false
	}
	switch entry, failed, err := a.client.CatalogNode(ctx, self.Name); {
	case err != nil || entry.ID == "":
	case !strings.EqualFold(entry.ID, self.ID) || entry.Address != self.Address:
		return a.nameHeld(self.Name, entry.Address, strings.EqualFold(entry.ID, self.ID)), true
	case failed:
		return a.unavailable(askDoctor, "is no live member: its serf check fails"), false
	}
	return nil, false
}

// stoppedGossip asks a peer who has the name, since the agent no longer knows.
func (a *Connection) stoppedGossip(ctx context.Context, local running.Instance) *exit.Error {
	if peers := local.Disk.V.Memory.Peers; len(peers) > 0 && len(peers) <= smallPool {
		list, _ := local.Gossip().Members(ctx, peers[0])
		if entry, listed := list.Named(local.Config.NodeName.V); listed && entry.Addr != local.Network.Member() {
			return a.nameHeld(entry.Name, entry.Addr.String(), entry.ID() == local.ID())
		}
	}
	return a.unavailable(fixName, fmt.Sprintf("is no member: it has stopped gossiping, as it does when another has its name %q", local.Config.NodeName.V))
}

func (a *Connection) nameHeld(name, holder string, sameID bool) *exit.Error {
	cause := fmt.Sprintf("is no member: the cluster has its name %q at %s", name, holder)
	if sameID {
		cause += ", with the same node ID, so that is its former self or a clone"
	}
	return a.unavailable(fixName, cause)
}
