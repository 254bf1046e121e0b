package lifecycle

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// maxSilence is twice the longest pause between a leader's heartbeats, at Consul's default timing.
const maxSilence = 2 * time.Second

// canStop is nil if the cluster keeps its quorum without this agent. It asks
// the servers themselves, since gossip lists a dead one as alive for a while.
func (a *Connection) canStop(ctx context.Context) *exit.Error {
	call, rpc, why := a.newRollCall(ctx)
	if why != nil || call == nil {
		return why
	}
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	answers := make(chan answer, len(call.raft))
	for _, server := range call.raft {
		go func() {
			addr := consulapi.ParseAddress(server.Address)
			status, err := rpc.Status(ctx, addr)
			answers <- answer{addr, status, err}
		}()
	}
	// A quorum need not wait for a server that is silent.
	for range call.raft {
		got := <-answers
		if call.answers[got.from] = got; call.judge() == nil {
			break
		}
	}
	return call.judge()
}

// rollCall is a server's raft configuration, and what those in it say now.
type rollCall struct {
	self    netip.AddrPort
	raft    []consulapi.RaftServer
	answers map[netip.AddrPort]answer
}

type answer struct {
	from netip.AddrPort
	consulapi.ServerStatus
	err error
}

// newRollCall returns none for a client. It takes the server's own copy of the
// configuration, so that one that is cut off from the leader may still be stopped.
func (a *Connection) newRollCall(ctx context.Context) (call *rollCall, rpc consulapi.RPC, why *exit.Error) {
	call = &rollCall{answers: map[netip.AddrPort]answer{}}
	local, err := a.find()
	beside := err == nil && a.isOnHostOf(local) && !local.Config.Incomplete()
	if beside {
		rpc = local.RPC()
	}
	// The log comes first, since it needs no token, and no answer from an agent that may be waiting for a dead leader.
	// The server is found by its ID, since its address in the config may have been edited.
	if beside && local.Config.Server.V {
		call.raft, _ = local.Raft()
		if i := slices.IndexFunc(call.raft, func(s consulapi.RaftServer) bool { return s.ID == local.ID() }); i >= 0 {
			call.self = consulapi.ParseAddress(call.raft[i].Address)
			return call, rpc, nil
		}
	}
	// Consul logs each request that it denies.
	seemsClient := beside && !local.Config.Server.V
	if seemsClient && local.Config.ACLsEnabled() && !a.client.SendsToken() {
		return nil, rpc, nil
	}
	self, err := a.client.Self(ctx)
	if !self.Server && (err == nil || seemsClient) {
		return nil, rpc, nil
	}
	if err == nil {
		call.self = consulapi.ParseAddress(self.RaftAddress)
		call.raft, err = a.client.RaftServers(ctx, true)
	}
	if err != nil {
		return nil, rpc, a.explain(err, "agent:read for this node and operator:read, which --can-stop needs unless it can read the server's raft log")
	}
	return call, rpc, nil
}

func (c *rollCall) judge() *exit.Error {
	var leader answer
	for _, got := range c.answers {
		if got.err == nil && got.Leader == got.from && got.LastTerm >= leader.LastTerm {
			leader = got
		}
	}
	var voters, others int
	var peers []netip.AddrPort
	var unfit []string
	for _, server := range c.raft {
		addr := consulapi.ParseAddress(server.Address)
		if peers = append(peers, addr); server.Voter {
			voters++
		}
		switch why := c.answers[addr].unfit(leader); {
		case addr == c.self:
		case !server.Voter:
			unfit = append(unfit, fmt.Sprintf("; %v does not vote yet", addr))
		case why != "":
			unfit = append(unfit, fmt.Sprintf("; %v %s", addr, why))
		default:
			others++
		}
	}
	slices.SortFunc(peers, netip.AddrPort.Compare)
	const fix = "Bring the other servers back first. `consul-init wait --can-stop` waits for that, and `consul-init doctor` says what is wrong."
	switch quorum := voters/2 + 1; {
	case len(c.raft) == 0:
		return exit.Errorf(exit.Unavailable, askDoctor, "it cannot be told whether the server may stop: it is in no raft cluster yet")
	case len(unfit) == 0 && others < quorum:
		return exit.Errorf(exit.Unavailable, "Add servers until there are three, or stop it without asking and accept the outage.",
			"the server cannot stop without an outage: the quorum is %d of %d, itself included", quorum, voters)
	case others < quorum:
		return exit.Errorf(exit.Unavailable, fix, "the server cannot stop now: that would leave %d of the %d voters that a quorum needs%s", others, quorum, strings.Join(unfit, ""))
	case !slices.Equal(peers, leader.Peers):
		return exit.Errorf(exit.Unavailable, askDoctor, "it cannot be told whether the server may stop: its list of servers is not the leader's")
	}
	return nil
}

// unfit says why a voter cannot be counted on, or returns "".
func (a answer) unfit(leader answer) string {
	switch {
	case !a.from.IsValid():
		return "does not answer"
	case a.err != nil:
		return fmt.Sprintf("does not answer (%v)", a.err)
	case !leader.from.IsValid():
		return "has no leader that answers"
	case a.from == leader.from:
		return ""
	case a.Leader != leader.from || a.SinceLeader > maxSilence:
		return "does not hear from the leader"
	case a.LastTerm != leader.LastTerm || a.LastIndex+maxLag < leader.LastIndex:
		return fmt.Sprintf("has not caught up: it is at index %d of %d", a.LastIndex, leader.LastIndex)
	}
	return ""
}
