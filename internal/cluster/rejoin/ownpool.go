package rejoin

import (
	"context"
	"errors"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// ownPool is the pool that the agent is in now.
type ownPool struct {
	list gossip.List
	// side is what tells its cluster from another. It is not filled for an agent that knows all its servers.
	side samecluster.Side
}

// readOwnPool fails while Consul is still starting.
func (l *Loop) readOwnPool(ctx context.Context) (ownPool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	list, err := l.client.Members(ctx, l.Self.LocalAddr())
	if err != nil || len(list.Servers()) >= l.Servers {
		return ownPool{list: list}, err
	}
	polled := contact.Side(ctx, l.RPC, l.reachableFromHere(list))
	return ownPool{list: list, side: l.withWhatLasts(polled, l.readRaft())}, nil
}

// readRaft returns the raft configuration in the agent's log. It warns once if there is a log that cannot be read.
func (l *Loop) readRaft() agent.Fact[[]consulapi.RaftServer] {
	var err error
	l.raft, err = raftlog.Read(machine.Local().Disk, l.DataDir, l.raft)
	if err != nil && !errors.Is(err, raftlog.ErrNoLog) && !l.warnedOfRaft {
		l.warnedOfRaft = true
		l.log.Warn("the raft configuration cannot be read, so only gossip and the RPC port tell the agent's cluster from another",
			"error", err)
	}
	return agent.FactOf(l.raft.Servers, err)
}

// reachableFromHere gives the agent's own entry a local address. Its host may have no route to the one that it advertises.
func (l *Loop) reachableFromHere(list gossip.List) gossip.List {
	members := slices.Clone(list.Members)
	for i, m := range members {
		if m.Addr == l.Self.Member() {
			members[i].Addr = l.Self.LocalAddr()
		}
	}
	return gossip.List{Members: members}
}

// withWhatLasts adds what outlasts gossip: the raft configuration in a server's log, or the servers that a client has known.
func (l *Loop) withWhatLasts(side samecluster.Side, stored agent.Fact[[]consulapi.RaftServer]) samecluster.Side {
	switch {
	case len(side.Known) == 0:
		// It is a client that knows no server now.
		side.Blank = !l.NeverBlank
		side.Known = l.Remembered
	case len(stored.V) > 0:
		side.Blank = false
		side.Raft = samecluster.Stored(stored.V)
	case stored.Known() && len(side.Known) == 1:
		// It is a server with an empty log, alone in its pool.
		side.Blank = true
	default:
		side.Known = append(side.Known, l.Remembered...)
	}
	return side
}
