package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/consulapi"
	"github.com/consul-init/consul-init/internal/exit"
)

// maxLag is autopilot's default for max_trailing_logs.
const maxLag = 250

// standing is where an agent that knows a leader stands in raft.
type standing struct {
	server bool
	// why is nil for a client, and for a server that votes and has caught up.
	why *exit.Error
	// noVote is set on proof that the server does not vote. No grace covers that.
	noVote bool
}

// seat is what --voter judges.
type seat struct {
	server             bool
	id, address        string
	raft               []consulapi.RaftServer
	index, leaderIndex uint64
}

func (a *Agent) standing(ctx context.Context) standing {
	s, err := a.seatOverHTTP(ctx)
	if err != nil {
		return standing{why: a.explain(err, "agent:read for this node and operator:read, which --voter needs")}
	}
	return s.judge()
}

func (a *Agent) seatOverHTTP(ctx context.Context) (s seat, err error) {
	self, err := a.client.Self(ctx)
	if err != nil || !self.Server {
		return s, err
	}
	s = seat{server: true, id: self.ID, address: self.RaftAddress, index: self.AppliedIndex}
	// The leader answers these two. A restarted server's own log may be out of date.
	if s.raft, err = a.client.RaftServers(ctx); err == nil {
		s.leaderIndex, err = a.client.LeaderIndex(ctx)
	}
	return s, err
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
	case i < 0:
		return notYet(true, "does not vote yet: raft does not list its ID")
	case s.raft[i].Address != s.address:
		return notYet(true, fmt.Sprintf("does not vote at %q yet: raft lists it at %q", s.address, s.raft[i].Address))
	case !s.raft[i].Voter:
		return notYet(true, "does not vote yet: autopilot has not promoted it")
	case s.leaderIndex == 0:
		return notYet(false, "may not have caught up: a new leader has not yet reported its index")
	case s.index == 0 || s.index+maxLag < s.leaderIndex:
		return notYet(false, fmt.Sprintf("has not caught up: it is at index %d of %d", s.index, s.leaderIndex))
	}
	return standing{server: true}
}
