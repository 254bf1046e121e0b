package handover

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/hedge"
	rules "github.com/consul-init/consul-init/internal/rules/handover"
)

// ask polls the servers at once, until their answers confirm a leader.
func (p *pool) ask(ctx context.Context, former gossip.Member) rules.Poll {
	ctx, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()

	// The first poll shows whether the election needs a server, so the silent address of another must not hold it up.
	rpc := p.rpc
	if p.subject.Server && p.polls == 0 {
		rpc.ConnectTime = hedge.UsualReply
	}
	p.polls++

	poll := rules.Poll{NonVoters: slices.Clone(p.subject.NonVoters)}
	servers := p.serversToAsk(former)
	answers := make(chan *rules.Server, len(servers))
	for _, server := range servers {
		if server.IsReplica() {
			poll.NonVoters = append(poll.NonVoters, raftAddr(server))
		}
		go func() { answers <- p.askServer(ctx, rpc, server, former.Name) }()
	}

	for range servers {
		if answer := <-answers; answer != nil {
			poll.Servers = append(poll.Servers, *answer)
		}
		if _, confirmed := poll.Leader(); confirmed {
			break
		}
	}
	return poll
}

// serversToAsk includes those that gossip has given up. They may be back, or only cut off from the peer that gave the list.
func (p *pool) serversToAsk(former gossip.Member) []gossip.Member {
	var servers []gossip.Member
	for _, m := range slices.Concat(p.ownList.Members, p.list.Members) {
		isFormer := m.Name == former.Name && m.Addr == former.Addr
		isRepeated := slices.ContainsFunc(servers, func(other gossip.Member) bool { return other.Addr == m.Addr })
		if isServerInPool(m) && !isFormer && !isRepeated {
			servers = append(servers, m)
		}
	}
	return servers
}

// askServer returns nil if the server does not answer.
func (p *pool) askServer(ctx context.Context, rpc consulapi.RPC, server gossip.Member, formerName string) *rules.Server {
	addr := raftAddr(server)
	status, err := hedge.Ask(ctx, func(ctx context.Context) (consulapi.ServerStatus, error) {
		return rpc.Status(ctx, addr)
	})
	switch {
	case errors.Is(err, consulapi.ErrClosed):
		return nil
	case err != nil:
		return p.askByGossip(ctx, server)
	}

	answer := &rules.Server{
		Member:    server,
		Addr:      addr,
		Leader:    status.Leader,
		Peers:     status.Peers,
		HadLeader: status.HadLeader,
	}
	// Only a server ever goes on without a leader, so only it needs to know.
	if p.subject.Server && status.HadLeader {
		holds, err := rpc.HasSessions(ctx, addr, p.datacenter, formerName)
		answer.SeesNoSession = err == nil && !holds
	}
	return answer
}

// askByGossip is for an agent that the RPC port turns away, as under auto_encrypt.
func (p *pool) askByGossip(ctx context.Context, server gossip.Member) *rules.Server {
	list, err := p.lan.MembersDespiteLoss(ctx, server.Addr)
	if err != nil {
		return nil
	}
	elected, eventTime := list.LastElected()
	answer := &rules.Server{
		Member:    server,
		Addr:      raftAddr(server),
		ByEvent:   true,
		EventTime: eventTime,
		Expect:    server.Expect(),
	}
	if leader, listed := list.Named(elected); listed {
		answer.Leader = raftAddr(leader)
	}
	for _, m := range list.Members {
		if isServerInPool(m) {
			answer.Peers = append(answer.Peers, raftAddr(m))
		}
	}
	return answer
}

func isServerInPool(m gossip.Member) bool { return m.IsServer() && m.State != gossip.Left }

func raftAddr(server gossip.Member) netip.AddrPort {
	addr, _ := server.Port("port")
	return addr
}
