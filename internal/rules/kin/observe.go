package kin

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/nodeid"
)

// Stored returns a raft configuration that was read from a data directory.
func Stored(raft []consulapi.RaftServer) (servers []Server) {
	for _, server := range raft {
		addr, _ := netip.ParseAddrPort(server.Address)
		servers = append(servers, Server{ID: strings.ToLower(server.ID), Addr: addr})
	}
	return servers
}

// Listed returns what a member list alone shows of a side.
func Listed(list gossip.List) (side Side) {
	for _, m := range list.Members {
		if addr, _ := m.Port("port"); m.IsServer() {
			side.Known = append(side.Known, Server{m.ID(), addr, m.ID() == nodeid.Derive(m.Tag("dc"), "", m.Name)})
		}
	}
	return side
}

// Asker asks servers about raft on their RPC port, which needs no token.
type Asker struct {
	// TLS is nil for plain text.
	TLS *consulapi.TLS
	// Mute means that the TLS files must not be read, so that nobody can be asked.
	Mute bool
}

// Whose judges a pool that Consul's own join would accept. It asks only if the list leaves a doubt.
func (a Asker) Whose(ctx context.Context, ours Side, list gossip.List) Verdict {
	if verdict := Whose(ours, Listed(list), false); verdict != Unknown {
		return verdict
	}
	return Whose(ours, a.Observe(ctx, list), false)
}

// Observe adds to a list what its servers say. A side is blank only if every one of them says so.
func (a Asker) Observe(ctx context.Context, list gossip.List) Side {
	const mostAsked = 9
	side, servers, blank := Listed(list), list.Servers(), 0
	if a.Mute {
		return side.byGossip(list)
	}
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, server := range servers[:min(len(servers), mostAsked)] {
		wg.Go(func() {
			addr, _ := server.Port("port")
			status, err := consulapi.AskServer(ctx, addr, a.TLS)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil || side.Leader.IsValid():
			case len(status.Peers) == 0:
				blank++
			default:
				if side.Leader, side.Raft = status.Leader, side.named(status.Peers); side.Leader.IsValid() {
					enough()
				}
			}
		})
	}
	wg.Wait()
	if blank == 0 && len(side.Raft) == 0 {
		return side.byGossip(list)
	}
	side.Blank = blank == len(servers)
	return side
}

// byGossip is for servers that cannot be asked, as when their TLS is not ours.
// Those that have held an election, or are enough for one, are a cluster.
func (s Side) byGossip(list gossip.List) Side {
	servers := list.Servers()
	elected, _ := list.LastElected()
	if slices.ContainsFunc(servers, func(m gossip.Member) bool {
		expect := m.Expect()
		return m.Name == elected || m.Tag("bootstrap") != "" || expect > 0 && len(servers) >= expect
	}) {
		s.Raft = s.Known
	}
	return s
}

// named gives raft's addresses the IDs that the list has for them.
func (s Side) named(addrs []netip.AddrPort) (servers []Server) {
	for _, addr := range addrs {
		server := Server{Addr: addr}
		if i := slices.IndexFunc(s.Known, func(known Server) bool { return known.Addr == addr }); i >= 0 {
			server = s.Known[i]
		}
		servers = append(servers, server)
	}
	return servers
}
