package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// canStop has no why if the cluster keeps its quorum without this agent. It asks
// the servers themselves, since gossip lists a dead one as alive for a while.
func (c *Connection) canStop(ctx context.Context) outcome {
	local, beside := c.localIfSame()
	beside = beside && !local.Config.Incomplete()

	var rpc consulapi.RPC
	var settings *running.Instance
	if beside {
		rpc = local.RPC()
		settings = &local
	}

	// The log comes first. It needs no token, and no answer from an agent that may be waiting for a dead leader.
	facts, logErr := c.quorumFactsFromLog(settings)
	if facts == nil {
		var err error
		facts, err = c.quorumFactsOverHTTP(ctx, settings)
		if err != nil {
			why := c.explainUnknownVoters(err, logErr)
			return outcome{lacks: lacksQuorum, why: why, outOfTime: errors.Is(err, consulapi.ErrNoAnswer)}
		}
	}
	if facts == nil {
		return outcome{} // a client may always stop
	}

	if beside && facts.isMeantToBeAlone(local.Config) {
		why := exit.Errorf(exit.Unavailable, acceptOutage,
			"the server cannot stop without an outage: it is the only server, so the quorum is 1 of 1")
		return outcome{lacks: lacksQuorum, why: why, final: true}
	}
	// A long raft log can use up the time. The silence of the other servers then says nothing about them.
	outOfTime := ctx.Err() != nil
	return outcome{lacks: lacksQuorum, why: pollUntilQuorum(ctx, *facts, rpc.Status), outOfTime: outOfTime}
}

// explainUnknownVoters names the raft log too, if that is why the API had to be asked.
func (c *Connection) explainUnknownVoters(apiErr, logErr error) *exit.Error {
	why := c.explain(apiErr, "agent:read for this node and operator:read, "+
		"which --can-stop needs unless it can read the server's raft log")
	if logErr != nil {
		why.Cause = fmt.Sprintf("the raft log cannot be read (%v), and %s", logErr, why.Cause)
	}
	return why
}

// quorumFactsFromLog returns nil unless local is a server that its own log lists.
// local is nil if the agent's settings are not known.
func (c *Connection) quorumFactsFromLog(local *running.Instance) (*quorumFacts, error) {
	if local == nil || !local.Config.Server.V {
		return nil, nil
	}
	raft, err := c.readRaft(*local)
	// The server is found by its ID, since its address in the config may have been edited.
	i := slices.IndexFunc(raft, func(s consulapi.RaftServer) bool { return s.ID == local.ID() })
	if i < 0 {
		return nil, err
	}
	return &quorumFacts{self: consulapi.ParseAddress(raft[i].Address), raft: raft}, nil
}

// quorumFactsOverHTTP returns nil for a client. It takes the server's own copy of
// the raft configuration, so that one that is cut off from the leader may still be stopped.
func (c *Connection) quorumFactsOverHTTP(ctx context.Context, local *running.Instance) (*quorumFacts, error) {
	// For a client the API is only a second opinion, since its config may have been edited too.
	seemsClient := local != nil && !local.Config.Server.V
	if seemsClient && c.lacksToken(*local) {
		return nil, nil
	}
	self, err := c.client.Self(ctx)
	if err != nil && !seemsClient {
		return nil, err
	}
	if !self.Server {
		return nil, nil
	}

	const anyCopy = true
	raft, err := c.client.RaftServers(ctx, anyCopy)
	if err != nil {
		return nil, err
	}
	return &quorumFacts{self: consulapi.ParseAddress(self.RaftAddress), raft: raft}, nil
}

type statusFunc func(context.Context, netip.AddrPort) (consulapi.ServerStatus, error)

// pollUntilQuorum asks all servers at once, and judges their replies. It does not
// wait for a silent server once the others are a quorum.
func pollUntilQuorum(ctx context.Context, facts quorumFacts, askStatus statusFunc) *exit.Error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replies := make(chan statusReply, len(facts.raft))
	for _, server := range facts.raft {
		go func() {
			addr := consulapi.ParseAddress(server.Address)
			status, err := askStatus(ctx, addr)
			replies <- statusReply{from: addr, ServerStatus: status, err: err}
		}()
	}

	facts.replies = map[netip.AddrPort]statusReply{}
	for range facts.raft {
		reply := <-replies
		facts.replies[reply.from] = reply
		if facts.judge() == nil {
			return nil
		}
	}
	return facts.judge()
}
