package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/host/secret"
)

const (
	// Consul joins each address in turn, and a few are enough to find the rest.
	mostAddresses = 32

	serverRetryInterval = "2s"
	// Clients retry less often, since they are many and each retry walks the search list.
	clientRetryInterval = "5s"
)

func (s Start) generate() Generated {
	if s.PassThrough {
		return Generated{Encrypt: s.encrypt()}
	}
	return Generated{Encrypt: s.encrypt(), RetryJoin: s.retryJoin(), RetryInterval: s.retryInterval()}
}

// encrypt is one of the keys that consul-init was given: the one that the agent speaks with, or else the first.
func (s Start) encrypt() secret.Text {
	if !s.OwnKey.Usable() {
		return secret.Text{}
	}
	for _, key := range s.RingInUse() {
		if slices.Contains(s.OwnKey.Keys, key) {
			return secret.New(key.Base64())
		}
	}
	return secret.New(s.OwnKey.Keys[0].Base64())
}

// retryInterval is empty where Consul keeps its own. Nobody checks whom Consul's retries
// reach, and each may meet another cluster, so only an agent with no other way in retries sooner.
func (s Start) retryInterval() string {
	c := s.Config
	switch {
	case s.Request.Disable || c.RetryInterval.IsSet() || len(c.Unread) > 0:
		// The interval is the user's, or may be.
		return ""
	case c.RetryMax.V > 0 || s.Joins.UseProvider():
		// A shorter interval would use retry_max up sooner, or hit a provider's rate limit.
		return ""
	case s.hasCluster():
		return ""
	case s.needsHelpToJoin() && !s.followUpMayNotJoin():
		return ""
	case c.Server.V:
		return serverRetryInterval
	}
	return clientRetryInterval
}

// hasCluster is true of an agent that has been in a cluster, or whose -join is about to succeed.
func (s Start) hasCluster() bool {
	joinsAtOnce := len(s.Config.StartJoin) > 0 && len(s.Peers.Met) > 0
	return s.Disk.V.RaftState.V || len(s.Disk.V.Remembered.Peers) > 0 || joinsAtOnce
}

// followUpMayNotJoin is true of a client whose API will not take the follow-up's join.
// Any other way could hand it old user events, so it may be left to Consul's own retries.
func (s Start) followUpMayNotJoin() bool {
	_, hasHTTP := s.Network.Listening("http")
	hasOpenAPI := hasHTTP || len(s.Config.HTTP.Sockets()) > 0
	takesJoin := hasOpenAPI && !s.Config.ACLsEnabled()
	return !s.Config.Server.V && !takesJoin
}

// addressAheadOfFlags is needed because Consul takes the entries of flags before
// those of any file, one at a time, however long a lookup hangs.
func (s Start) addressAheadOfFlags() string {
	hasNameInFlag := slices.ContainsFunc(s.Joins, func(j Join) bool {
		return j.Source == "-retry-join" && j.Err == nil && IsName(j.Peer)
	})
	met := s.addressesMet()
	if !hasNameInFlag || len(met) == 0 || s.Request.StartsLater || s.PassThrough {
		return ""
	}
	return met[0].String()
}

// retryJoin puts addresses ahead of the --peer entries, since DNS can fail again
// the instant after the gate opens.
func (s Start) retryJoin() []string {
	var entries []string
	for _, addr := range s.addressesToJoin() {
		isNew := !slices.Contains(entries, addr.String()) && !s.Joins.HaveLiteral(addr)
		if isNew && len(entries) < mostAddresses {
			entries = append(entries, addr.String())
		}
	}

	// Consul cannot ask a --nameserver, so names that resolved there are of no use to it.
	resolved := len(entries) > 0 || s.Peers.ListedSelf
	dropsNames := len(s.Request.Nameservers) > 0 && resolved
	for _, entry := range s.Request.Peers {
		peer, err := dnswait.ParsePeer(entry, 1)
		if dropsNames && err == nil && IsName(peer) {
			continue
		}
		entries = append(entries, entry)
	}
	return entries
}

func (s Start) addressesToJoin() []netip.AddrPort {
	switch {
	case s.NeedsAddresses():
		addrs := slices.Concat(s.addressesMet(), s.Peers.Listed)
		// Under systemd, Consul counts as started only once it has joined somebody, if only itself.
		if len(addrs) == 0 && s.needsPrograms() && s.Peers.ListedSelf {
			return []netip.AddrPort{s.Network.Member()}
		}
		return addrs
	case len(s.Request.Programs) > 0:
		// Consul's own provider= entry gives the same addresses.
		return nil
	case s.Request.StartsLater:
		// The file outlives container restarts, and an address may pass to another cluster.
		return nil
	}
	return s.addressesMet()
}

// addressesMet are those at which the agent's cluster answered.
//
// After a handover, the peer that took it comes first. That peer's list shows the agent as left, which
// makes the agent deny it at once. Otherwise the news can reach the others after the agent has
// joined, and they stop gossiping to it.
func (s Start) addressesMet() []netip.AddrPort {
	if s.Handover == nil {
		return s.Peers.Met
	}
	peer := s.Peers.Survey.List.V.From
	isOurs := s.HasDataOf(*s.Handover) || slices.Contains(s.Peers.Met, peer)
	if !isOurs {
		return s.Peers.Met
	}
	return slices.Concat([]netip.AddrPort{peer}, s.Peers.Met)
}
