package observe

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const (
	mostRelays        = 3
	mostTracedClients = 32

	directPingTime = 400 * time.Millisecond
	// relayedPingTime allows a busy member more than one try, since a relay gives up on it after half a second.
	relayedPingTime = 1300 * time.Millisecond
)

// route says who reaches a member that this host does not.
type route struct {
	diagnosis.Route
	// unreachableClient is set for a client that neither answers nor refuses, and so may still run.
	unreachableClient *diagnosis.Member
}

// membersToTrace are the servers of a list. From the local agent's own list they
// are also that agent, and the clients that are most likely to flap.
func (v viewpoint) membersToTrace(list gossip.List) []gossip.Member {
	isOwnList := list.From == v.ownAddr
	var members, clients []gossip.Member
	for _, m := range list.Members {
		// A member's incarnation rises each time that it denies having failed.
		// A failed client that never had to do so has simply stopped.
		mayRun := m.Running() || m.Incarnation > 2
		switch {
		case m.State == gossip.Left:
			continue
		case m.Name == v.Config.NodeName.V:
			if isOwnList {
				members = append(members, m)
			}
		case m.IsServer():
			members = append(members, m)
		case isOwnList && mayRun:
			clients = append(clients, m)
		}
	}

	// Failed clients come first, then suspected ones, each by how often they have been accused.
	slices.SortStableFunc(clients, func(a, b gossip.Member) int {
		return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(b.Incarnation, a.Incarnation))
	})
	return append(members, atMost(mostTracedClients, clients)...)
}

// traceRoute pings m in the background, and has other members of list ping it if no answer comes.
// The local agent is pinged only by others, since its own host always reaches it.
func (o *observer) traceRoute(list gossip.List, m gossip.Member) {
	askOnce(o, o.routes, m.Addr, func(traced *route) {
		isPeer := m.Name != o.Config.NodeName.V
		if isPeer && o.answersUDP(m) {
			return
		}

		ctx, cancel := context.WithTimeout(o.ctx, relayedPingTime)
		defer cancel()
		var pinging sync.WaitGroup
		pinging.Go(func() { traced.Route = o.pingThrough(ctx, o.relaysFor(list, m), m) })
		if isPeer && !m.IsServer() {
			if o.gossip.Ping(ctx, m.Addr, m.Name) == gossip.Unknown {
				traced.unreachableClient = new(diagnosis.Listed(m))
			}
		}
		pinging.Wait()

		if isPeer && m.IsServer() {
			traced.RunsAt = o.findAmongAliases(m)
		}
	})
}

func (o *observer) answersUDP(m gossip.Member) bool {
	ctx, cancel := context.WithTimeout(o.ctx, directPingTime)
	defer cancel()
	return o.gossip.PingUDP(ctx, m.Addr, m.Name) == gossip.Present
}

// pingThrough has all relays ping target at once, and says which of them reach it.
func (o *observer) pingThrough(ctx context.Context, relays []gossip.Member, target gossip.Member) diagnosis.Route {
	answers := make([]gossip.Presence, len(relays))
	var pinging sync.WaitGroup
	for i, relay := range relays {
		pinging.Go(func() { answers[i] = o.gossip.PingThrough(ctx, relay.Addr, target) })
	}
	pinging.Wait()

	var reached diagnosis.Route
	for i, answer := range answers {
		switch answer {
		case gossip.Present:
			reached.From = append(reached.From, relays[i].Name)
		case gossip.Silent:
			reached.NotFrom = append(reached.NotFrom, relays[i].Name)
		}
	}
	return reached
}

// relaysFor prefers servers, since it matters most whether they reach target.
func (v viewpoint) relaysFor(list gossip.List, target gossip.Member) []gossip.Member {
	var relays []gossip.Member
	for _, m := range slices.Concat(list.Servers(), atMost(2*mostRelays, list.Members)) {
		canRelay := m.Running() && m.Addr != target.Addr && m.Name != v.Config.NodeName.V
		chosen := slices.ContainsFunc(relays, func(relay gossip.Member) bool { return relay.Addr == m.Addr })
		if canRelay && !chosen && len(relays) < mostRelays {
			relays = append(relays, m)
		}
	}
	return relays
}

// findAmongAliases returns an address at which m answers, though it advertises another. It is invalid if there is none.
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
