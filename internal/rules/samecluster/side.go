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

// Poll asks a pool's servers about raft.
type Poll func(servers []netip.AddrPort) []consulapi.ServerStatus

// Judge tells whose the pool with that list is.
type Judge func(ours Side, list gossip.List, poll Poll) Relation

// WhosePool judges a pool that Consul's own join would accept. It polls only if the list
// leaves a doubt, as it always does beside a leader of ours: no list shows a second one.
func WhosePool(ours Side, list gossip.List, poll Poll) Relation {
	if verdict := Compare(ours, Listed(list), false); verdict != Unknown && !ours.Leader.IsValid() {
		return verdict
	}
	return Compare(ours, Polled(list, poll), false)
}

// WhoseGroup is WhosePool for an address that no join entry gives. Only a pool whose raft
// still counts the server at self is ours: raft reaches it anyway, so a join puts no data at risk.
func WhoseGroup(self netip.AddrPort) Judge {
	return func(ours Side, list gossip.List, poll Poll) Relation {
		theirs := Polled(list, poll)
		if !slices.ContainsFunc(theirs.Raft, func(s Server) bool { return s.Addr == self }) {
			return Unknown
		}
		return Compare(ours, theirs, false)
	}
}

// Polled adds to a list what its servers say. A side is blank only if every one of them says so.
func Polled(list gossip.List, poll Poll) Side {
	var servers []netip.AddrPort
	for _, server := range list.Servers() {
		addr, _ := server.Port("port")
		servers = append(servers, addr)
	}
	side, answers := Listed(list), poll(servers)
	if len(answers) == 0 {
		return side.byGossip(list)
	}
	for _, status := range answers {
		if len(status.Peers) > 0 {
			side.Leader, side.Raft = status.Leader, side.named(status.Peers)
		}
	}
	side.Blank = len(side.Raft) == 0 && len(answers) == len(servers)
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
