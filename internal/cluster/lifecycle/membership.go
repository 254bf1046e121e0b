package lifecycle

import (
	"context"
	"fmt"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/neterr"
)

const (
	// smallPool is the most members for which a client's probe pulls member lists.
	// In a larger pool, a list for each probe of each client would burden the leader.
	smallPool = 100

	fixName = "If the other runs, give one of them another -node, and leave the data directory out of disk images. " +
		"If it is gone, restart this one with `consul-init run`."
)

// checkMembership finds an agent that is not a live member under its own name. Such an agent
// still names a leader, and lists itself as alive. If nobody can tell, the agent passes.
func (c *Connection) checkMembership(ctx context.Context, leader string) readiness {
	local, beside := c.localIfSame()
	if !beside {
		return c.checkCatalog(ctx)
	}

	self := local.Network.LocalAddr()
	isClientOfLargePool := !local.Config.Server.V && len(local.Disk.V.Remembered.Peers) > smallPool
	if isClientOfLargePool {
		if local.Gossip().Ping(ctx, self, "") == gossip.Absent {
			return c.explainStoppedGossip(ctx, local)
		}
	} else {
		own, err := local.Gossip().Members(ctx, self)
		if err == nil {
			return c.checkLeadersList(ctx, local, own, leader)
		}
		if neterr.Refused(err) {
			return c.explainStoppedGossip(ctx, local)
		}
	}

	if c.lacksToken(local) {
		return readiness{}
	}
	return c.checkCatalog(ctx)
}

// checkLeadersList compares the agent's entry in its own member list with that in the leader's.
func (c *Connection) checkLeadersList(ctx context.Context, local running.Instance, own gossip.List, leader string) readiness {
	leaderEntry, listsLeader := own.ServerAt(leader)
	switch {
	case !listsLeader && local.Config.Server.V:
		const cause = "follows the leader in raft, but does not have it among its live members, so it cannot pass writes on"
		return readiness{why: c.unavailable(askDoctor, cause)}
	case !listsLeader:
		return readiness{}
	}

	self, listsItself := own.Named(local.Config.NodeName.V)
	leadersList, _ := local.Gossip().Members(ctx, leaderEntry.Addr)
	entry, leaderListsIt := leadersList.Named(self.Name)
	switch {
	case !listsItself || !leaderListsIt:
		return readiness{}
	case entry.Addr != self.Addr:
		return c.nameHeld(self.Name, entry.Addr.String(), entry.ID() == self.ID())
	case !entry.Running():
		return readiness{why: c.unavailable(askDoctor, "is no live member: the leader lists it as failed")}
	}
	return readiness{}
}

// checkCatalog is for where gossip cannot be asked.
func (c *Connection) checkCatalog(ctx context.Context) readiness {
	self, err := c.client.Self(ctx)
	if err != nil {
		return readiness{}
	}
	entry, failed, err := c.client.CatalogNode(ctx, self.Name)
	if err != nil || entry.ID == "" {
		return readiness{}
	}

	sameID := strings.EqualFold(entry.ID, self.ID)
	switch {
	case !sameID || entry.Address != self.Address:
		return c.nameHeld(self.Name, entry.Address, sameID)
	case failed:
		return readiness{why: c.unavailable(askDoctor, "is no live member: its serf check fails")}
	}
	return readiness{}
}

// explainStoppedGossip asks a remembered peer who has the agent's name, since the agent cannot tell.
func (c *Connection) explainStoppedGossip(ctx context.Context, local running.Instance) readiness {
	name := local.Config.NodeName.V
	peers := local.Disk.V.Remembered.Peers
	if len(peers) > 0 && len(peers) <= smallPool {
		list, _ := local.Gossip().Members(ctx, peers[0])
		if entry, listed := list.Named(name); listed && entry.Addr != local.Network.Member() {
			return c.nameHeld(entry.Name, entry.Addr.String(), entry.ID() == local.ID())
		}
	}

	cause := fmt.Sprintf("is no member: it has stopped gossiping, as it does when another has its name %q", name)
	return readiness{why: c.unavailable(fixName, cause), noGrace: true}
}

// nameHeld says that the member at holder has the agent's name.
func (c *Connection) nameHeld(name, holder string, sameID bool) readiness {
	cause := fmt.Sprintf("is no member: the cluster has its name %q at %s", name, holder)
	if sameID {
		cause += ", with the same node ID, so that is its former self or a clone"
	}
	return readiness{why: c.unavailable(fixName, cause), noGrace: true}
}
