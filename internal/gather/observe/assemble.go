package observe

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// otherAgents puts the answers of all but the local agent together, once all questions have ended.
func (o *observer) otherAgents() []diagnosis.ObservedAgent {
	addrs := sortedAddrs(o.gossipAnswers)
	var listedServers []diagnosis.Member
	for _, addr := range addrs {
		listedServers = append(listedServers, o.gossipAnswers[addr].servers...)
	}

	var agents []diagnosis.ObservedAgent
	for _, addr := range addrs {
		if o.isLocalAgent(addr) {
			continue
		}
		answer := o.gossipAnswers[addr]
		if answer.waiting != nil {
			agents = append(agents, *answer.waiting)
		} else if member, ok := o.memberAt(addr, listedServers); ok {
			agents = append(agents, o.assemble(member, answer))
		}
	}
	if o.agentRuns() {
		return agents
	}

	// Before a start not every server is asked. The others count all the same.
	for _, server := range listedServers {
		included := slices.ContainsFunc(agents, func(a diagnosis.ObservedAgent) bool { return a.Addr == server.Addr })
		if server.Alive && !included {
			agents = append(agents, o.assemble(server, &gossipAnswer{reach: diagnosis.NotAsked}))
		}
	}
	return agents
}

// isLocalAgent is true of the address at which the running agent was asked, and of the one that it advertises.
func (o *observer) isLocalAgent(addr netip.AddrPort) bool {
	if !o.agentRuns() {
		return false
	}
	return addr == o.ownAddr || addr == o.gossipAnswers[o.ownAddr].self.Addr
}

// memberAt says who is at an address that was asked. It is false for one that stands for no agent of its own.
func (o *observer) memberAt(addr netip.AddrPort, listedServers []diagnosis.Member) (diagnosis.Member, bool) {
	if answer := o.gossipAnswers[addr]; answer.reach == diagnosis.Answers {
		return answer.self, answer.self.Addr.IsValid()
	}

	// It gave no list, so the lists of others must tell. One that takes it for alive is enough.
	if i := slices.IndexFunc(listedServers, func(m diagnosis.Member) bool { return m.Addr == addr }); i >= 0 {
		server := listedServers[i]
		server.Alive = slices.ContainsFunc(listedServers, func(m diagnosis.Member) bool { return m.Addr == addr && m.Alive })
		return server, true
	}

	// No list has it, so it may have been guessed from a raft address.
	// The guess was wrong if gossip has that server at another address.
	guessedWrong := false
	for _, raftAddr := range sortedAddrs(o.raftAnswers) {
		if o.guessGossipAddr(raftAddr.Addr()) != addr {
			continue
		}
		if !slices.ContainsFunc(listedServers, func(m diagnosis.Member) bool { return m.RaftAddr == raftAddr }) {
			return diagnosis.Member{Addr: addr, RaftAddr: raftAddr, Server: true, Datacenter: o.Config.Datacenter.V}, true
		}
		guessedWrong = true
	}
	return diagnosis.Member{Addr: addr}, !guessedWrong
}

// assemble joins what gossip, the RPC port and the pings have shown of one member.
func (o *observer) assemble(m diagnosis.Member, answer *gossipAnswer) diagnosis.ObservedAgent {
	observed := diagnosis.ObservedAgent{
		Member:      m,
		Reach:       answer.reach,
		Key:         answer.key,
		Servers:     answer.servers,
		Namesake:    answer.namesake,
		LiveMembers: answer.liveMembers,
	}
	if raft := o.raftAnswers[m.RaftAddr]; raft != nil {
		observed.Raft = raft.status
		observed.RaftErr = raft.statusErr
		observed.Earlier = raft.earlierStatus
		observed.ReadErr = raft.readErr
		observed.TLS = raft.handshake
		observed.NeedsTLS = raft.needsTLS
		observed.HasNoTLS = raft.hasNoTLS
		observed.UDPBlocked = raft.udpBlocked
	}
	if traced := o.routes[m.Addr]; traced != nil {
		observed.Route = traced.Route
	}
	if published := o.publishedAt[m.Addr]; published != nil && published.IsValid() {
		observed.Route.RunsAt = *published
	}
	return observed
}

// unreachableClients leaves out those that were asked for a list, since otherAgents has them.
func (o *observer) unreachableClients() []diagnosis.ObservedAgent {
	var clients []diagnosis.ObservedAgent
	for _, addr := range sortedAddrs(o.routes) {
		traced := o.routes[addr]
		if traced.unreachableClient == nil || o.gossipAnswers[addr] != nil {
			continue
		}
		clients = append(clients, diagnosis.ObservedAgent{
			Member: *traced.unreachableClient,
			Reach:  diagnosis.Unreachable,
			Route:  traced.Route,
		})
	}
	return clients
}
