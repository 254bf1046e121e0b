package agent

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
)

const peerFlag = "--peer"

// Join is one entry of --peer, or of the LAN's retry_join or start_join.
type Join struct {
	Text, Source string
	Peer         dnswait.Peer
	// Err says why it cannot gate.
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

func (f Facts) lanJoins(network machine.Network) (joins Joins) {
	c := f.Config
	for _, p := range f.Request.Programs {
		joins = append(joins, Join{Text: p.Host, Source: peerFlag, Peer: dnswait.Peer{Host: p.Host, Port: uint16(c.SerfLANPort.V)}})
	}
	return append(joins, observeJoins(network, f.Request.Peers, slices.Concat(c.RetryJoin, c.StartJoin), c.SerfLANPort.V)...)
}

// WithPeers returns the facts of an agent that was started with these values of --peer.
func (f Facts) WithPeers(network machine.Network, peers []string) (_ Facts, err error) {
	f.Request.Peers, f.Request.Programs, err = readPeers(peers)
	f.Joins = f.lanJoins(network)
	return f, err
}

// NeedsAddresses is true if Consul itself has no way to what the gate looks up.
func (f Facts) NeedsAddresses() bool {
	return len(f.Request.Nameservers) > 0 || f.needsPrograms()
}

func (f Facts) needsPrograms() bool { return len(f.Request.Programs) > 0 && !f.Joins.UseProvider() }

func observeJoins(network machine.Network, peers []string, entries agentconfig.List, port int) (joins Joins) {
	add := func(text, source string) {
		peer, err := dnswait.ParsePeer(text, uint16(port))
		if machine.HasPlaceholder(text) {
			err = ErrJoinUnknown
		}
		joins = append(joins, Join{text, source, peer, err})
	}
	for _, text := range peers {
		add(text, peerFlag)
	}
	for _, entry := range entries {
		texts, err := agentconfig.ExpandTemplate(network, entry.V)
		switch {
		case machine.AsUnknown(err) != nil:
			joins = append(joins, Join{Text: entry.V, Source: entry.Source, Err: ErrJoinUnknown})
		case err != nil:
			joins = append(joins, Join{Text: entry.V, Source: entry.Source, Err: fmt.Errorf("%w: %w", ErrJoinTemplate, err)})
		default:
			for _, text := range texts {
				add(text, entry.Source)
			}
		}
	}
	return joins
}

// Gating returns the distinct peers that the gate resolves: those of --peer if
// there are any, else Consul's own.
func (joins Joins) Gating() (peers []dnswait.Peer) {
	seen := map[dnswait.Peer]bool{}
	for _, join := range joins {
		if join.Err == nil && !seen[join.Peer] && (joins[0].Source != peerFlag || join.Source == peerFlag) {
			peers, seen[join.Peer] = append(peers, join.Peer), true
		}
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
func (f Facts) LiteralOthers() (addrs []netip.AddrPort) {
	for _, peer := range f.Joins.Gating() {
		if addr, literal := peer.Literal(); literal && !f.Network.IsSelf(addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// joinsOnlyItselfOnce reports whether -join gives no address but the agent's own.
func (f Facts) joinsOnlyItselfOnce() bool {
	entries := f.Config.StartJoin
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry agentconfig.Value[string]) bool {
		peer, err := dnswait.ParsePeer(entry.V, uint16(f.Config.SerfLANPort.V))
		addr, literal := peer.Literal()
		return err != nil || !literal || !f.Network.IsSelf(addr)
	})
}

// EntryFix returns the fix for an entry that can never be joined.
func EntryFix(err error) string {
	if entry, ok := errors.AsType[*dnswait.EntryError](err); ok {
		return entry.Fix
	}
	return ""
}
