package observe

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const (
	mostRelays, mostClients = 3, 32
	// A relay nacks after half a second, and a busy agent gets more than one chance.
	directTime, relayTime = 400 * time.Millisecond, 1300 * time.Millisecond
)

// route is who reaches a member, where this host does not.
type route struct {
	diagnosis.Route
	// client is set for one that may run, and is cut off.
	client *diagnosis.Member
}

// traceRoutes looks at the servers of a list. In the local agent's own it also
// looks at that agent, and at the clients that are most likely to flap.
func (o *observer) traceRoutes(list gossip.List) {
	var clients []gossip.Member
	for _, m := range list.Members {
		switch isSelf := m.Name == o.Config.NodeName.V; {
		case m.State == gossip.Left || isSelf && list.From != o.own:
		case isSelf || m.IsServer():
			o.trace(list, m)
		// One that has failed and never had to object to that has simply stopped.
		case list.From == o.own && (m.Running() || m.Incarnation > 2):
			clients = append(clients, m)
		}
	}
	slices.SortStableFunc(clients, func(a, b gossip.Member) int {
		return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(b.Incarnation, a.Incarnation))
	})
	for _, m := range clients[:min(len(clients), mostClients)] {
		o.trace(list, m)
	}
}

func (o *observer) trace(list gossip.List, m gossip.Member) {
	once(o, o.routes, m.Addr, func(r *route) {
		isSelf := m.Name == o.Config.NodeName.V
		direct, cancel := context.WithTimeout(o.ctx, directTime)
		defer cancel()
		if !isSelf && o.gossip.PingUDP(direct, m.Addr, m.Name) == gossip.Present {
			return
		}
		ctx, cancel := context.WithTimeout(o.ctx, relayTime)
		defer cancel()
		var asking sync.WaitGroup
		relays := o.relays(list, m)
		answers := make([]gossip.Presence, len(relays))
		for i, relay := range relays {
			asking.Go(func() { answers[i] = o.gossip.PingThrough(ctx, relay.Addr, m) })
		}
		if !isSelf && !m.IsServer() && o.gossip.Ping(ctx, m.Addr, m.Name) == gossip.Unknown {
			r.client = new(diagnosis.Listed(m))
		}
		asking.Wait()
		for i, answer := range answers {
			switch answer {
			case gossip.Present:
				r.From = append(r.From, relays[i].Name)
			case gossip.Silent:
				r.NotFrom = append(r.NotFrom, relays[i].Name)
			}
		}
		if !isSelf && m.IsServer() {
			r.RunsAt = o.findAmongAliases(m)
		}
	})
}

// relays are servers where there are any, since their word counts most.
func (o *observer) relays(list gossip.List, target gossip.Member) (relays []gossip.Member) {
	for _, m := range slices.Concat(list.Servers(), list.Members[:min(len(list.Members), 2*mostRelays)]) {
		isNew := !slices.ContainsFunc(relays, func(relay gossip.Member) bool { return relay.Addr == m.Addr })
		if len(relays) < mostRelays && isNew && m.Running() && m.Addr != target.Addr && m.Name != o.Config.NodeName.V {
			relays = append(relays, m)
		}
	}
	return relays
}

// findAmongAliases tries the addresses that gave a list, and are no member's own.
func (o *observer) findAmongAliases(m gossip.Member) netip.AddrPort {
	o.mu.Lock()
	aliases := slices.Clone(o.aliases)
	o.mu.Unlock()
	for _, alias := range aliases {
		if o.gossip.Ping(o.ctx, alias, m.Name) == gossip.Present {
			return alias
		}
	}
	return netip.AddrPort{}
}

func (o *observer) cutOff() (clients []diagnosis.ObservedAgent) {
	for _, addr := range slices.SortedFunc(maps.Keys(o.routes), netip.AddrPort.Compare) {
		if r := o.routes[addr]; r.client != nil && o.lists[addr] == nil {
			clients = append(clients, diagnosis.ObservedAgent{Member: *r.client, Reach: diagnosis.Unreachable, Route: r.Route})
		}
	}
	return clients
}

// wrongPorts tries Consul's usual port on the hosts of the entries that have none of their own.
func (o *observer) wrongPorts(name diagnosis.Name) []diagnosis.WrongPort {
	const usual = 8301
	i := slices.IndexFunc(o.Joins, func(j agent.Join) bool { return j.Peer.Host == name.Entry && j.Peer.Port != usual && j.PortIsImplied() })
	if i < 0 || len(name.Addrs) == 0 {
		return nil
	}
	addr := name.Addrs[0]
	list, reach, _ := o.pull(o.gossip, netip.AddrPortFrom(addr.Addr(), usual))
	if reach != diagnosis.Answers || slices.ContainsFunc(list.Members, func(m gossip.Member) bool { return slices.Contains(name.Addrs, m.Addr) && !o.Network.IsSelf(m.Addr) }) {
		return nil
	}
	if _, reach, _ = o.pull(o.gossip, addr); reach == diagnosis.Answers && !o.Network.IsSelf(addr) {
		return nil
	}
	return []diagnosis.WrongPort{{Join: o.Joins[i], Served: usual}}
}
