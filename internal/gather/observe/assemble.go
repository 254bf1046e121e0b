package observe

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// others puts the answers of all but the local agent together.
func (o *observer) others() (agents []diagnosis.ObservedAgent) {
	addrs := slices.SortedFunc(maps.Keys(o.lists), netip.AddrPort.Compare)
	var hearsay []diagnosis.Member
	for _, addr := range addrs {
		hearsay = append(hearsay, o.lists[addr].servers...)
	}
	for _, addr := range addrs {
		switch l := o.lists[addr]; {
		case o.own.IsValid() && (addr == o.own || addr == o.lists[o.own].self.Addr):
		case l.reach != diagnosis.Answers:
			if m, wanted := o.describe(addr, hearsay); wanted {
				agents = append(agents, o.agent(m, l))
			}
		case l.self.Addr.IsValid():
			agents = append(agents, o.agent(l.self, l))
		}
	}
	for _, m := range hearsay {
		if !o.own.IsValid() && m.Alive && !slices.ContainsFunc(agents, func(a diagnosis.ObservedAgent) bool { return a.Addr == m.Addr }) {
			agents = append(agents, o.agent(m, &listing{reach: diagnosis.NotAsked}))
		}
	}
	return agents
}

// describe says what is known of an address that gave no list. A guessed one is
// not wanted once gossip has shown that server's true address.
func (o *observer) describe(addr netip.AddrPort, hearsay []diagnosis.Member) (m diagnosis.Member, wanted bool) {
	if i := slices.IndexFunc(hearsay, func(m diagnosis.Member) bool { return m.Addr == addr }); i >= 0 {
		m = hearsay[i]
		m.Alive = slices.ContainsFunc(hearsay, func(m diagnosis.Member) bool { return m.Addr == addr && m.Alive })
		return m, true
	}
	wanted = true
	for _, raftAddr := range slices.SortedFunc(maps.Keys(o.statuses), netip.AddrPort.Compare) {
		if o.gossipAddr(raftAddr) != addr {
			continue
		}
		if wanted = !slices.ContainsFunc(hearsay, func(m diagnosis.Member) bool { return m.RaftAddr == raftAddr }); wanted {
			return diagnosis.Member{Addr: addr, RaftAddr: raftAddr, Server: true, Datacenter: o.Config.Datacenter.V}, true
		}
	}
	return diagnosis.Member{Addr: addr}, wanted
}

func (o *observer) agent(m diagnosis.Member, l *listing) diagnosis.ObservedAgent {
	a := diagnosis.ObservedAgent{Member: m, Reach: l.reach, Key: l.key, Servers: l.servers, Namesake: l.namesake, LiveMembers: l.liveMembers}
	if s := o.statuses[m.RaftAddr]; s != nil {
		a.Raft, a.NoRaft, a.TLS, a.NeedsTLS, a.HasNoTLS, a.DeafToUDP = s.raft, s.err, s.tls, s.needsTLS, s.hasNoTLS, s.deafToUDP
		a.Earlier, a.NoRead = s.earlier, s.noRead
	}
	if r := o.routes[m.Addr]; r != nil {
		a.Route = r.Route
	}
	return a
}
