package samecluster

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/nodeid"
)

// Stored returns a raft configuration that was read from a data directory.
func Stored(raft []consulapi.RaftServer) []Server {
	var servers []Server
	for _, server := range raft {
		addr, _ := netip.ParseAddrPort(server.Address)
		servers = append(servers, Server{ID: strings.ToLower(server.ID), Addr: addr})
	}
	return servers
}

// Listed returns what a member list alone shows of a side.
func Listed(list gossip.List) Side {
	var side Side
	for _, m := range list.Members {
		if !m.IsServer() {
			continue
		}
		addr, _ := m.Port("port")
		derived := m.ID() == nodeid.Derive(m.Tag("dc"), "", m.Name)
		side.Known = append(side.Known, Server{ID: m.ID(), Addr: addr, Derived: derived})
	}
	return side
}

// Polled adds to a list what its servers said. A side is blank only if every one of them says so.
func Polled(list gossip.List, answers []consulapi.ServerStatus) Side {
	side := Listed(list)
	// The servers cannot be asked if their TLS is not ours.
	if len(answers) == 0 {
		if looksLikeCluster(list) {
			side.Raft = side.Known
		}
		return side
	}
	for _, status := range answers {
		if len(status.Peers) > 0 {
			side.Leader = status.Leader
			side.Raft = side.withIDs(status.Peers)
		}
	}
	side.Blank = len(side.Raft) == 0 && len(answers) == len(list.Servers())
	return side
}

// looksLikeCluster is true if the list's servers have held an election, or are enough for one.
func looksLikeCluster(list gossip.List) bool {
	servers := list.Servers()
	elected, _ := list.LastElected()
	return slices.ContainsFunc(servers, func(m gossip.Member) bool {
		expectIsMet := m.Expect() > 0 && len(servers) >= m.Expect()
		return m.Name == elected || m.Tag("bootstrap") != "" || expectIsMet
	})
}

// withIDs gives raft's addresses the IDs that the list has for them.
func (s Side) withIDs(addrs []netip.AddrPort) []Server {
	var servers []Server
	for _, addr := range addrs {
		server := Server{Addr: addr}
		if i := slices.IndexFunc(s.Known, func(known Server) bool { return known.Addr == addr }); i >= 0 {
			server = s.Known[i]
		}
		servers = append(servers, server)
	}
	return servers
}
