package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// checkVote says whether an agent that knows a leader votes, if it is a server, and has caught up.
func (c *Connection) checkVote(ctx context.Context, leader string) readiness {
	facts, why := c.readVoterFacts(ctx, leader)
	if why != nil {
		return readiness{why: why}
	}
	result := facts.judge()

	// The agent's own member list may show why it has no vote, or that it needs none.
	local, beside := c.localIfSame()
	if !result.noGrace || !beside {
		return result
	}
	list, _ := local.Gossip().Members(ctx, local.Network.LocalAddr())
	return facts.withMemberList(list, local.Config.NodeName.V, leader).judge()
}

// readVoterFacts uses the HTTP API, and where ACLs or a rate limit refuse that, the RPC port and the raft log.
func (c *Connection) readVoterFacts(ctx context.Context, leader string) (voterFacts, *exit.Error) {
	withoutToken := sync.OnceValues(func() (voterFacts, error) {
		local, err := c.local()
		if err != nil {
			return voterFacts{}, errors.New("the agent's process and settings cannot be read from here")
		}
		return c.voterFactsWithoutToken(ctx, local, leader)
	})

	if local, err := c.local(); err == nil && c.lacksToken(local) {
		if facts, err := withoutToken(); err == nil {
			return facts, nil
		}
	}

	facts, err := c.voterFactsOverHTTP(ctx)
	if err == nil {
		return facts, nil
	}
	why := c.explain(err, "agent:read for this node and operator:read, which --voter needs")
	if !consulapi.Denied(err) && !consulapi.Limited(err) {
		return voterFacts{}, why
	}

	facts, err = withoutToken()
	if err != nil {
		why.Cause += "; and without a token it cannot tell: " + err.Error()
		return voterFacts{}, why
	}
	return facts, nil
}

func (c *Connection) voterFactsOverHTTP(ctx context.Context) (voterFacts, error) {
	self, err := c.client.Self(ctx)
	if err != nil || !self.Server {
		return voterFacts{}, err
	}

	// The leader answers these two. A restarted server's own log may be out of date.
	const anyCopy = false
	raft, err := c.client.RaftServers(ctx, anyCopy)
	if err != nil {
		return voterFacts{}, err
	}
	leaderIndex, err := c.client.LeaderIndex(ctx)
	if err != nil {
		return voterFacts{}, err
	}

	return voterFacts{
		server:      true,
		replica:     self.Replica,
		id:          self.ID,
		address:     self.RaftAddress,
		raft:        raft,
		index:       self.AppliedIndex,
		leaderIndex: leaderIndex,
	}, nil
}

// voterFactsWithoutToken takes the indexes from the RPC port, which does not say who
// votes. That comes from this server's own log, and counts once the log agrees with the leader's.
func (c *Connection) voterFactsWithoutToken(ctx context.Context, local running.Instance, leader string) (voterFacts, error) {
	if !local.Config.Server.V {
		return voterFacts{}, nil
	}
	ownAddr := local.RaftAddr()
	leaderAddr, err := netip.ParseAddrPort(leader)
	if err != nil {
		return voterFacts{}, consulapi.ErrGarbled
	}

	// The leader goes first, so that writes in between are not taken for lag.
	leaders, err := local.RPC().Status(ctx, leaderAddr)
	if err != nil {
		return voterFacts{}, fmt.Errorf("the leader's RPC port, %v: %w", leaderAddr, err)
	}
	own, err := local.RPC().Status(ctx, ownAddr)
	if err != nil {
		return voterFacts{}, fmt.Errorf("its own RPC port, %v: %w", ownAddr, err)
	}
	raft, err := c.readRaft(local)
	if err != nil {
		return voterFacts{}, err
	}

	return voterFacts{
		server:  true,
		id:      local.ID(),
		address: ownAddr.String(),
		raft:    raft,
		// An entry of the leader's term is the proof that the two logs agree up to there.
		outOfDate:   own.LastTerm != leaders.LastTerm || !slices.Equal(own.Peers, leaders.Peers),
		index:       own.LastIndex,
		leaderIndex: leaders.LastIndex,
	}, nil
}
