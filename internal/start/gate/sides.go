package gate

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// askWhoIsWithWhom looks for a split among the peers.
func (q inquiry) askWhoIsWithWhom(ctx context.Context, foreign []gossip.List) ([]gossip.List, []agent.View) {
	strangers := q.strangers(foreign)
	if !q.exhaustive {
		return nil, q.askLeadersOnSuspicion(ctx, strangers)
	}
	pools, views := q.askEveryone(ctx, strangers)
	// Agents that have just started, or are holding an election, disagree for a moment.
	const settle = 500 * time.Millisecond
	if (len(agent.SeparatePools(append(pools, q.list))) > 1 || disagree(views)) && sleep(ctx, settle) {
		return q.askEveryone(ctx, strangers)
	}
	return pools, views
}

// strangers are the peers of the join entries that the list does not hold.
func (q inquiry) strangers(foreign []gossip.List) []netip.AddrPort {
	placed := map[netip.AddrPort]bool{q.list.From: true}
	for _, m := range q.list.Members {
		if m.Running() {
			placed[m.Addr] = true
		}
	}
	for _, list := range foreign {
		placed[list.From] = true
	}
	return sample(slices.DeleteFunc(slices.Clone(q.listed), func(peer netip.AddrPort) bool { return placed[peer] }))
}

func (q inquiry) askEveryone(ctx context.Context, strangers []netip.AddrPort) ([]gossip.List, []agent.View) {
	pools := askEach(ctx, q, strangers, func(ctx context.Context, peer netip.AddrPort) (gossip.List, bool) {
		list, err := q.client.Members(ctx, peer)
		return list, err == nil
	})
	var servers []agent.View
	for _, list := range slices.Concat([]gossip.List{q.list}, pools) {
		for _, server := range q.viewsOf(list) {
			if !isForeign(q.Local, list) && !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
	}
	return pools, askEach(ctx, q, servers, q.askLeader)
}

// askLeadersOnSuspicion pulls no further list, and in a healthy pool asks nothing.
func (q inquiry) askLeadersOnSuspicion(ctx context.Context, strangers []netip.AddrPort) []agent.View {
	const mostStrangers = 2
	ours := q.viewsOf(q.list)
	if len(ours) == 0 {
		return nil
	}
	var others []agent.View
	for _, peer := range strangers[:min(len(strangers), mostStrangers)] {
		others = append(others, agent.View{Name: peer.Addr().String(), RPC: netip.AddrPortFrom(peer.Addr(), ours[0].RPC.Port())})
	}
	views := slices.DeleteFunc(askEach(ctx, q, others, q.askLeader), func(view agent.View) bool { return !view.Leader.IsValid() })
	c := q.Config
	electsItself := c.Server.V && (c.Bootstrap.V || c.BootstrapExpect.V == 1) && !q.Disk.V.RaftState.V
	if len(views) == 0 && !electsItself && !slices.ContainsFunc(q.list.Servers(), q.ExpectsOtherThan) {
		return nil
	}
	return append(askEach(ctx, q, ours, q.askLeader), views...)
}

// viewsOf returns the servers to ask, with no Leader yet.
func (q inquiry) viewsOf(list gossip.List) (views []agent.View) {
	for _, server := range q.serversOf(list, q.servers) {
		rpc, _ := server.Port("port")
		views = append(views, agent.View{Name: server.Name, RPC: rpc})
	}
	return views
}

func (q inquiry) askLeader(ctx context.Context, view agent.View) (agent.View, bool) {
	secure := q.RPCTLS()
	if secure != nil && !q.MayReadTLSFiles() {
		return view, false
	}
	status, err := consulapi.AskServer(ctx, view.RPC, secure)
	view.Leader = status.Leader
	return view, err == nil
}

func disagree(views []agent.View) bool {
	leaders := map[netip.AddrPort]bool{}
	for _, view := range views {
		if view.Leader.IsValid() {
			leaders[view.Leader] = true
		}
	}
	return len(leaders) > 1
}
