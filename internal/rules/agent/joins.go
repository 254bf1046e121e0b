package agent

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
)

// PeerFlag is the Source of the entries that were given to consul-init.
const PeerFlag = "--peer"

// Join is one entry of --peer, or of the LAN's retry_join or start_join.
type Join struct {
	Text, Source string
	Peer         dnswait.Peer
	// Err says why the gate cannot look it up.
	Err error
}

// Joins are an agent's entries, those of --peer first.
type Joins []Join

// ErrJoinUnknown is the Err of an entry that only the agent's own host can read.
var ErrJoinUnknown = errors.New("a template or variable needs the agent's host")

// ErrJoinTemplate is the Err of an entry that Consul would die on.
var ErrJoinTemplate = errors.New("the template in retry_join or start_join fails")

// PortIsImplied is true of an entry without a port, which gets the agent's own.
func (j Join) PortIsImplied() bool {
	peer, err := dnswait.ParsePeer(j.Text, j.Peer.Port+1)
	return err == nil && peer != j.Peer
}

// NeedsAddresses is true if Consul itself has no way to what the gate looks up.
func (f Facts) NeedsAddresses() bool {
	return len(f.Request.Nameservers) > 0 || f.needsPrograms()
}

// needsPrograms is true if a --peer program names the peers, and no provider= entry gives Consul the same.
func (f Facts) needsPrograms() bool {
	return len(f.Request.Programs) > 0 && !f.Joins.UseProvider()
}

// Gating returns the distinct peers that the gate resolves: those of --peer if
// there are any, else Consul's own.
func (joins Joins) Gating() []dnswait.Peer {
	onlyPeerFlag := len(joins) > 0 && joins[0].Source == PeerFlag
	var peers []dnswait.Peer
	seen := map[dnswait.Peer]bool{}
	for _, join := range joins {
		overridden := onlyPeerFlag && join.Source != PeerFlag
		if join.Err != nil || overridden || seen[join.Peer] {
			continue
		}
		seen[join.Peer] = true
		peers = append(peers, join.Peer)
	}
	return peers
}

// SourceOf returns where peer is listed.
func (joins Joins) SourceOf(peer dnswait.Peer) string {
	if i := slices.IndexFunc(joins, func(join Join) bool { return join.Peer == peer }); i >= 0 {
		return joins[i].Source
	}
	return ""
}

// UseProvider reports whether there is cloud auto-join.
func (joins Joins) UseProvider() bool {
	return slices.ContainsFunc(joins, func(join Join) bool { return errors.Is(join.Err, dnswait.ErrProvider) })
}

// HaveLiteral reports whether an entry gives addr with no lookup.
func (joins Joins) HaveLiteral(addr netip.AddrPort) bool {
	return slices.ContainsFunc(joins, func(join Join) bool {
		literal, is := join.Peer.Literal()
		return is && literal == addr
	})
}

// IsName reports whether peer needs a lookup.
func IsName(peer dnswait.Peer) bool {
	_, literal := peer.Literal()
	return !literal
}

// LiteralOthers returns the other agents that need no lookup.
func (f Facts) LiteralOthers() []netip.AddrPort {
	var addrs []netip.AddrPort
	for _, peer := range f.Joins.Gating() {
		if addr, literal := peer.Literal(); literal && !f.Network.IsSelf(addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// startJoinIsOnlyItself reports whether there is a -join, and it gives no address but the agent's own.
func (f Facts) startJoinIsOnlyItself() bool {
	for _, entry := range f.Config.StartJoin {
		peer, err := dnswait.ParsePeer(entry.V, uint16(f.Config.SerfLANPort.V))
		addr, literal := peer.Literal()
		if err != nil || !literal || !f.Network.IsSelf(addr) {
			return false
		}
	}
	return len(f.Config.StartJoin) > 0
}

// EntryFix returns the fix for an entry that can never be joined.
func EntryFix(err error) string {
	if entry, ok := errors.AsType[*dnswait.EntryError](err); ok {
		return entry.Fix
	}
	return ""
}
