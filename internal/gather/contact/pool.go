package contact

import (
	"context"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// Side asks the servers of a member list about raft.
func Side(ctx context.Context, rpc consulapi.RPC, list gossip.List) samecluster.Side {
	return samecluster.Polled(list, PollServers(ctx, rpc, list))
}

// PollServers is [consulapi.RPC.Poll] for the running servers of a member list.
func PollServers(ctx context.Context, rpc consulapi.RPC, list gossip.List) []consulapi.ServerStatus {
	var servers []netip.AddrPort
	for _, server := range list.Servers() {
		addr, _ := server.Port("port")
		servers = append(servers, addr)
	}
	return rpc.Poll(ctx, servers)
}

// WhosePool finds out whether the pool with that list is our cluster. It is for a pool
// that Consul's own join would accept, and asks its servers only if the list leaves a doubt.
func WhosePool(ctx context.Context, rpc consulapi.RPC, ours samecluster.Side, list gossip.List) samecluster.Relation {
	if relation := samecluster.CompareByList(ours, list); relation != samecluster.Unknown {
		return relation
	}
	return samecluster.Compare(ours, Side(ctx, rpc, list), false)
}
