package observe

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// askWAN pulls a server's own WAN list, and those of its WAN join entries. It fills wan until o.work is done.
func (o *observer) askWAN(wan *diagnosis.WAN) {
	own, hasWAN := o.Network.Listening("serf_wan")
	if !hasWAN {
		return
	}
	client := contact.OnWAN(o.Local, o.gossip)
	pull := func(addr netip.AddrPort) diagnosis.WANPeer {
		list, reach, _ := o.pull(client, addr)
		isLAN := slices.ContainsFunc(list.Members, func(m gossip.Member) bool { return !strings.HasSuffix(m.Name, "."+m.Tag("dc")) })
		o.mu.Lock()
		defer o.mu.Unlock()
		// A running server is judged by its own list: that another has a full one does not help it.
		if !isLAN && (addr == own || !o.own.IsValid()) {
			for _, m := range list.Members[:min(len(list.Members), 1000)] {
				if m.State != gossip.Left {
					wan.Servers = append(wan.Servers, diagnosis.Listed(m))
				}
			}
		}
		return diagnosis.WANPeer{Addr: addr, Reach: reach, IsLAN: isLAN}
	}
	if o.own.IsValid() {
		o.work.Go(func() { pull(own) })
	}
	peers, lookup := o.WANJoins.Gating(), discover.NewLookup(nil)
	wan.Names = make([]diagnosis.Name, min(len(peers), mostAgents))
	for i := range wan.Names {
		o.work.Go(func() {
			wan.Names[i] = o.resolve(lookup, peers[i], func(addr netip.AddrPort) {
				if addr.Port() == own.Port() && o.Network.IsSelf(netip.AddrPortFrom(addr.Addr(), o.Network.Serf.Port())) {
					return
				}
				o.work.Go(func() {
					peer := pull(addr)
					o.mu.Lock()
					defer o.mu.Unlock()
					wan.Peers = append(wan.Peers, peer)
					slices.SortFunc(wan.Peers, func(a, b diagnosis.WANPeer) int { return a.Addr.Compare(b.Addr) })
				})
			})
		})
	}
}
