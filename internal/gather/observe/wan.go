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

// mostWANMembers bounds what is kept of one WAN list.
const mostWANMembers = 1000

// wanObserver is the part of a look that goes to the WAN pool.
type wanObserver struct {
	*observer
	client  gossip.Client
	wanAddr netip.AddrPort
	// found is guarded by the observer's mutex, but for its Names, each of which has one writer.
	found *diagnosis.WAN
}

// askWAN pulls a server's own WAN list, and those of its WAN join entries. It fills wan until o.work is done.
func (o *observer) askWAN(wan *diagnosis.WAN) {
	wanAddr, hasWAN := o.Network.Listening("serf_wan")
	if !hasWAN {
		return
	}
	w := wanObserver{observer: o, client: contact.OnWAN(o.Local, o.gossip), wanAddr: wanAddr, found: wan}
	if o.agentRuns() {
		o.work.Go(func() { w.readList(wanAddr) })
	}

	entries := atMost(mostAgents, o.WANJoins.Gating())
	lookup := discover.NewLookup(nil)
	wan.Names = make([]diagnosis.Name, len(entries))
	for i, entry := range entries {
		o.work.Go(func() {
			wan.Names[i] = o.resolve(lookup, entry)
			for _, addr := range atMost(mostPerName, wan.Names[i].Addrs) {
				o.work.Go(func() { w.askPeer(addr) })
			}
		})
	}
}

// askPeer asks an address of a WAN join entry, unless it is the local server's own.
func (w wanObserver) askPeer(addr netip.AddrPort) {
	isOwnHost := w.Network.IsSelf(w.guessGossipAddr(addr.Addr()))
	if isOwnHost && addr.Port() == w.wanAddr.Port() {
		return
	}
	peer := w.readList(addr)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.found.Peers = append(w.found.Peers, peer)
	slices.SortFunc(w.found.Peers, func(a, b diagnosis.WANPeer) int { return a.Addr.Compare(b.Addr) })
}

// readList pulls the list at addr, notes its servers, and says how addr answered.
func (w wanObserver) readList(addr netip.AddrPort) diagnosis.WANPeer {
	got := w.pull(w.client, addr)
	peer := diagnosis.WANPeer{Addr: addr, Reach: got.reach, IsLAN: isLANList(got.list)}
	for _, server := range atMost(mostWANMembers, got.list.Servers()) {
		peer.Datacenters = append(peer.Datacenters, server.Tag("dc"))
	}
	slices.Sort(peer.Datacenters)
	peer.Datacenters = slices.Compact(peer.Datacenters)

	// A running server is judged by its own list: that another has a full one does not help it.
	counts := addr == w.wanAddr || !w.agentRuns()
	if peer.IsLAN || !counts {
		return peer
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range atMost(mostWANMembers, got.list.Members) {
		if m.State != gossip.Left {
			w.found.Servers = append(w.found.Servers, diagnosis.Listed(m))
		}
	}
	return peer
}

// isLANList goes by the names, which in the WAN pool all have the form NAME.DATACENTER.
func isLANList(list gossip.List) bool {
	return slices.ContainsFunc(list.Members, func(m gossip.Member) bool { return !strings.HasSuffix(m.Name, "."+m.Tag("dc")) })
}
