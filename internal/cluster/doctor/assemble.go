package doctor

import (
	"maps"
	"net/netip"
	"slices"
)

// agents puts the answers together, the local agent's first.
func (o *observer) agents() []Agent {
	own := o.lists[o.Addr]
	agents := []Agent{o.agent(own.self, own)}
	addrs := slices.SortedFunc(maps.Keys(o.lists), netip.AddrPort.Compare)
	var hearsay []Member
	for _, addr := range addrs {
		hearsay = append(hearsay, o.lists[addr].servers...)
	}
	for _, addr := range addrs {
		switch l := o.lists[addr]; {
		case addr == o.Addr || addr == own.self.Addr:
		case l.reach != Answers:
			if m, wanted := o.describe(addr, hearsay); wanted {
				agents = append(agents, o.agent(m, l))
			}
		case l.self.Addr.IsValid():
			agents = append(agents, o.agent(l.self, l))
		}
	}
	return agents
}

// describe says what is known of an address that gave no list. A guessed one is
// not wanted once gossip has shown that server's true address.
func (o *observer) describe(addr netip.AddrPort, hearsay []Member) (m Member, wanted bool) {
	if listed := where(hearsay, func(m Member) bool { return m.Addr == addr }); len(listed) > 0 {
		m = listed[0]
		m.Alive = slices.ContainsFunc(listed, func(m Member) bool { return m.Alive })
		return m, true
	}
	wanted = true
	for _, raftAddr := range slices.SortedFunc(maps.Keys(o.statuses), netip.AddrPort.Compare) {
		if o.gossipAddr(raftAddr) != addr {
			continue
		}
		if wanted = !slices.ContainsFunc(hearsay, func(m Member) bool { return m.RaftAddr == raftAddr }); wanted {
			return Member{Addr: addr, RaftAddr: raftAddr, Datacenter: o.lists[o.Addr].self.Datacenter}, true
		}
	}
	return Member{Addr: addr}, wanted
}

func (o *observer) agent(m Member, l *listing) Agent {
	a := Agent{Member: m, Reach: l.reach, Servers: l.servers, Namesake: l.namesake, LiveMembers: l.liveMembers, DeafToUDP: l.deafToUDP, NoRaft: "it was not asked"}
	if s := o.statuses[m.RaftAddr]; s != nil {
		a.Raft, a.TLS = s.raft, s.tls
		if s.err != nil {
			a.NoRaft = s.err.Error()
		}
	}
	return a
}
