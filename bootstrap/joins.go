package bootstrap

import (
	"errors"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agentconfig"
)

const peerFlag = "--peer"

// joinEntry is one --peer or LAN retry_join entry.
type joinEntry struct {
	text, source string
	peer         dnswait.Peer
	// err says why it cannot gate.
	err error
}

var errTemplateOffline = errors.New("a template needs the agent's host")

func (a *agent) joinEntries() []joinEntry {
	var entries []joinEntry
	add := func(text, source string) {
		peer, err := dnswait.ParsePeer(text, uint16(a.config.SerfLANPort.V))
		entries = append(entries, joinEntry{text, source, peer, err})
	}
	for _, text := range a.opts.Peers {
		add(text, peerFlag)
	}
	for _, entry := range a.config.RetryJoin {
		if agentconfig.IsTemplate(entry.V) && a.host == nil {
			entries = append(entries, joinEntry{text: entry.V, source: entry.Source, err: errTemplateOffline})
			continue
		}
		texts, err := agentconfig.ExpandTemplate(entry.V)
		if err != nil {
			texts = []string{entry.V}
		}
		for _, text := range texts {
			add(text, entry.Source)
		}
	}
	return entries
}

// gatePeers are the distinct peers that the gate resolves.
func (a *agent) gatePeers() []dnswait.Peer {
	var peers []dnswait.Peer
	seen := map[dnswait.Peer]bool{}
	for _, entry := range a.joins {
		if entry.err == nil && !seen[entry.peer] && (len(a.opts.Peers) == 0 || entry.source == peerFlag) {
			peers, seen[entry.peer] = append(peers, entry.peer), true
		}
	}
	return peers
}

func (a *agent) usesProvider() bool {
	return slices.ContainsFunc(a.joins, func(entry joinEntry) bool { return isProvider(entry.err) })
}

func isName(peer dnswait.Peer) bool {
	_, literal := peer.Literal()
	return !literal
}

// literalOthers counts the other agents that need no lookup.
func (a *agent) literalOthers() (count int) {
	for _, peer := range a.gatePeers() {
		if addr, literal := peer.Literal(); literal && !a.network.IsSelf(addr) {
			count++
		}
	}
	return count
}

func isProvider(err error) bool { return errors.Is(err, dnswait.ErrProvider) }

func entryFix(err error) string {
	if entry, ok := errors.AsType[*dnswait.EntryError](err); ok {
		return entry.Fix
	}
	return ""
}
