package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/gossip"
	"github.com/consul-init/consul-init/keyring"
)

// Consul joins each address in turn, and a few are enough to find the rest.
const mostAddresses = 32

func generate(l Local, p Peers, ring []keyring.Key) (g Generated) {
	if l.PassThrough {
		return g
	}
	if own := l.OwnKey; own.Usable() {
		g.Encrypt = own.Keys[0].Base64()
		if i := slices.IndexFunc(ring, func(key keyring.Key) bool { return slices.Contains(own.Keys, key) }); i >= 0 {
			g.Encrypt = ring[i].Base64()
		}
	}
	g.RetryJoin = retryJoin(l, p)
	// A shorter interval would use retry_max up sooner, or hit a provider's rate limit.
	if c := l.Config; !l.Request.Disable && !c.RetryInterval.IsSet() && c.RetryMax.V <= 0 && !l.Joins.UseProvider() && len(c.Unread) == 0 {
		g.RetryInterval = clientRetryInterval
		if c.Server.V {
			g.RetryInterval = serverRetryInterval
		}
	}
	return g
}

// retryJoin puts addresses ahead of the --peer entries, since DNS can fail again
// the instant after the gate opens. Prepare's file outlives container restarts,
// and by then an address may belong to another cluster.
func retryJoin(l Local, p Peers) (entries []string) {
	namesAreUseless := len(l.Request.Nameservers) > 0
	if namesAreUseless || l.Config.Server.V && !l.Request.StartsLater {
		for _, addr := range resolved(p.Round) {
			if len(entries) < mostAddresses && !slices.Contains(entries, addr.String()) && (namesAreUseless || safeToKeep(l, p.Survey, addr)) {
				entries = append(entries, addr.String())
			}
		}
	}
	// A name that has flapped through a client's wait will hardly do better for Consul.
	if len(entries) == 0 && p.GaveUp && !l.Request.StartsLater && p.Survey != nil && slices.Contains(resolved(p.Round), p.Survey.List.V.From) {
		entries = append(entries, p.Survey.List.V.From.String())
	}
	if p.Caller.IsValid() {
		entries = append(entries, p.Caller.String())
	}
	anyResolved := slices.ContainsFunc(p.Round.Results, func(r dnswait.Result) bool { return IsName(r.Peer) && r.Err == nil })
	for _, entry := range l.Request.Peers {
		peer, err := dnswait.ParsePeer(entry, 1)
		if replaced := namesAreUseless && anyResolved && err == nil && IsName(peer); !replaced {
			entries = append(entries, entry)
		}
	}
	return entries
}

// safeToKeep is false for an address at which Consul, which goes on trying it
// after DNS has dropped it, might join a stranger.
func safeToKeep(l Local, survey *Survey, addr netip.AddrPort) bool {
	if survey == nil {
		return l.Gossip().Encrypts()
	}
	foreign := slices.ContainsFunc(survey.Foreign, func(list gossip.List) bool { return list.From == addr })
	return !foreign && (l.Gossip().Encrypts() || survey.List.V.From == addr)
}
