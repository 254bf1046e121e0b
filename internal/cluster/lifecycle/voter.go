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
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// maxLag is autopilot's default for max_trailing_logs.
const maxLag = 250

// standing is where an agent that knows a leader stands in raft.
type standing struct {
	server bool
	// why is nil for a client, and for a server that votes and has caught up.
	why *exit.Error
	// outside is set on proof that the server does not vote, or that the pool
	// refuses the agent. No grace covers that.
	outside bool
}

// seat is what --voter judges.
type seat struct {
	server, replica bool
	// These are Consul's versions, if they were asked for.
	version, leaderVersion string
	id, address            string
	raft                   []consulapi.RaftServer
	index, leaderIndex     uint64
	// outOfDate is set if raft is this server's own copy, and the leader has a newer one.
	outOfDate bool
}

func (a *Connection) standing(ctx context.Context, leader string) standing {
	withoutToken := sync.OnceValues(func() (seat, error) {
		local, err := a.find()
		if err != nil {
			return seat{}, errors.New("the agent's process and settings cannot be read from here")
		}
		return seatWithoutToken(ctx, local, leader)
	})
	// Consul logs each request that it denies, so those come last.
	if !a.client.SendsToken() {
		if local, err := a.find(); err == nil && local.Config.ACLsEnabled() {
			if s, err := withoutToken(); err == nil {
				return a.judge(ctx, s, leader)
			}
		}
	}
	s, err := a.seatOverHTTP(ctx)
	if err == nil {
		return a.judge(ctx, s, leader)
	}
	why := a.explain(err, "agent:read for this node and operator:read, which --voter needs")
	if consulapi.Denied(err) {
		if s, err = withoutToken(); err == nil {
			return a.judge(ctx, s, leader)
		}
		why.Cause += "; and without a token it cannot tell: " + err.Error()
	}
	return standing{why: why}
}

func (a *Connection) seatOverHTTP(ctx context.Context) (s seat, err error) {
	self, err := a.client.Self(ctx)
	if err != nil || !self.Server {
		return s, err
	}
	s = seat{server: true, replica: self.Replica, id: self.ID, address: self.RaftAddress, index: self.AppliedIndex}
	// The leader answers these two. A restarted server's own log may be out of date.
	if s.raft, err = a.client.RaftServers(ctx, false); err == nil {
		s.leaderIndex, err = a.client.LeaderIndex(ctx)
	}
	return s, err
}

// seatWithoutToken takes the indexes from the RPC port. That does not say who
// votes, so this server's own log does, once it agrees with the leader's.
func seatWithoutToken(ctx context.Context, local running.Instance, leader string) (seat, error) {
	if !local.Config.Server.V {
		return seat{}, nil
	}
	ownAddr := local.RaftAddr()
	leaderAddr, err := netip.ParseAddrPort(leader)
	if err != nil {
		return seat{}, consulapi.ErrGarbled
	}
	// The leader goes first, so that writes in between are not taken for lag.
	theirs, err := local.RPC().Status(ctx, leaderAddr)
	if err != nil {
		return seat{}, fmt.Errorf("the leader's RPC port, %v: %w", leaderAddr, err)
	}
	own, err := local.RPC().Status(ctx, ownAddr)
	if err != nil {
		return seat{}, fmt.Errorf("its own RPC port, %v: %w", ownAddr, err)
	}
	s := seat{server: true, id: local.ID(), address: ownAddr.String(), index: own.LastIndex, leaderIndex: theirs.LastIndex}
	// An entry of the leader's term is the proof that the two logs agree up to there.
	s.outOfDate = own.LastTerm != theirs.LastTerm || !slices.Equal(own.Peers, theirs.Peers)
	s.raft, err = local.Raft()
	return s, err
}

// judge asks the agent's own member list why a server may have no vote.
func (a *Connection) judge(ctx context.Context, s seat, leader string) standing {
	result := s.judge()
	local, err := a.find()
	if !result.outside || err != nil || !a.isOnHostOf(local) {
		return result
	}
	list, _ := local.Gossip().Members(ctx, local.Network.Reach())
	for _, m := range list.Servers() {
		if server := diagnosis.Listed(m); m.Name == local.Config.NodeName.V {
			s.replica, s.version = server.Replica, server.Version
		} else if server.RaftAddr.String() == leader {
			s.leaderVersion = server.Version
		}
	}
	return s.judge()
}

func (s seat) judge() standing {
	if !s.server {
		return standing{}
	}
	notYet := func(noVote bool, cause string) standing {
		const fix = "That is usual for half a minute after a start. If it lasts, run `consul-init doctor` beside the agent."
		return standing{true, exit.Errorf(exit.Unavailable, fix, "the server %s", cause), noVote}
	}
	i := slices.IndexFunc(s.raft, func(entry consulapi.RaftServer) bool { return entry.ID == s.id })
	switch {
	case s.outOfDate:
		return notYet(false, "has not caught up: its list of servers is not the leader's")
	case i < 0:
		return notYet(true, "does not vote yet: raft does not list its ID")
	case s.raft[i].Address != s.address:
		return notYet(true, fmt.Sprintf("does not vote at %q yet: raft lists it at %q", s.address, s.raft[i].Address))
	case !s.raft[i].Voter && !s.replica && s.leaderVersion != "" && s.version != s.leaderVersion:
		return notYet(true, fmt.Sprintf("does not vote yet: it runs %.20q and the leader %.20q, and %s", s.version, s.leaderVersion, diagnosis.Migration))
	case !s.raft[i].Voter && !s.replica:
		return notYet(true, "does not vote yet: autopilot has not promoted it")
	case s.leaderIndex == 0:
		return notYet(false, "may not have caught up: a new leader has not yet reported its index")
	case s.index == 0 || s.index+maxLag < s.leaderIndex:
		return notYet(false, fmt.Sprintf("has not caught up: it is at index %d of %d", s.index, s.leaderIndex))
	}
	return standing{server: true}
}
