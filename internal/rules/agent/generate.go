package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/keyring"
)

// Consul joins each address in turn, and a few are enough to find the rest.
const mostAddresses = 32

func generate(s Start, ring []keyring.Key) (g Generated) {
	if own := s.OwnKey; own.Usable() {
		g.Encrypt = secret.New(own.Keys[0].Base64())
		if i := slices.IndexFunc(ring, func(key keyring.Key) bool { return slices.Contains(own.Keys, key) }); i >= 0 {
			g.Encrypt = secret.New(ring[i].Base64())
		}
	}
	if s.PassThrough {
		return g
	}
	g.RetryJoin = retryJoin(s)
	if s.mayRetrySooner() {
		g.RetryInterval = clientRetryInterval
		if s.Config.Server.V {
			g.RetryInterval = serverRetryInterval
		}
	}
	return g
}

// mayRetrySooner is false for an agent that has a cluster, or that a follow-up
// will give one. Nobody vets Consul's retries, and each may meet a stranger.
func (s Start) mayRetrySooner() bool {
	c, disk := s.Config, s.Disk.V
	// A shorter interval would use retry_max up sooner, or hit a provider's rate limit.
	theirs := s.Request.Disable || c.RetryInterval.IsSet() || c.RetryMax.V > 0 || s.Joins.UseProvider() || len(c.Unread) > 0
	hasCluster := disk.RaftState.V || len(disk.Memory.Peers) > 0 || len(c.StartJoin) > 0 && len(s.Peers.Met) > 0
	// The follow-up may have to leave a client with an event watch alone.
	return !theirs && !hasCluster && (!s.FollowUp || !c.Server.V && c.WatchesEvents)
}

// addressAheadOfFlags is needed because Consul takes the entries of flags before
// those of any file, one at a time, however long a lookup hangs.
func (s Start) addressAheadOfFlags() string {
	hasNameInFlag := slices.ContainsFunc(s.Joins, func(j Join) bool { return j.Source == "-retry-join" && j.Err == nil && IsName(j.Peer) })
	if met := slices.Concat(s.witnessOfHandover(), s.Peers.Met); hasNameInFlag && len(met) > 0 && !s.Request.StartsLater && !s.PassThrough {
		return met[0].String()
	}
	return ""
}

// retryJoin puts addresses ahead of the --peer entries, since DNS can fail again
// the instant after the gate opens.
func retryJoin(s Start) (entries []string) {
	l, p := s.Local, s.Peers
	namesAreUseless := len(l.Request.Nameservers) > 0
	var addrs []netip.AddrPort
	switch {
	case l.NeedsAddresses():
		addrs = slices.Concat(s.witnessOfHandover(), p.Met, p.Listed)
		// Under systemd, Consul counts as started only once it has joined somebody.
		if l.needsPrograms() && p.ListedSelf && len(addrs) == 0 {
			addrs = append(addrs, l.Network.Member())
		}
	case len(l.Request.Programs) > 0: // its own provider= entry gives the same
	case l.Request.StartsLater: // the file outlives container restarts, and an address may pass to another cluster
	default:
		addrs = slices.Concat(s.witnessOfHandover(), p.Met)
	}
	for _, addr := range addrs {
		if len(entries) < mostAddresses && !slices.Contains(entries, addr.String()) && !l.Joins.HaveLiteral(addr) {
			entries = append(entries, addr.String())
		}
	}
	replaced := namesAreUseless && (len(entries) > 0 || p.ListedSelf)
	for _, entry := range l.Request.Peers {
		if peer, err := dnswait.ParsePeer(entry, 1); !replaced || err != nil || !IsName(peer) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// witnessOfHandover is the peer to join first. An agent outbids the "left" of its former self only
// once it has seen it. Until then that news can hit the agent itself, and nobody gossips to one that has left.
func (s Start) witnessOfHandover() []netip.AddrPort {
	if s.Handover == nil {
		return nil
	}
	if peer := s.Peers.Survey.List.V.From; s.HasDataOf(*s.Handover) || slices.Contains(s.Peers.Met, peer) {
		return []netip.AddrPort{peer}
	}
	return nil
}
