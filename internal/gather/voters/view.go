package voters

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/rules/election"
)

// View returns what the server can see now.
func (w *Watch) View() election.View {
	w.mu.Lock()
	defer w.mu.Unlock()
	view := election.View{
		Self:    w.self,
		Others:  w.ours(),
		Expect:  w.expect(),
		Watched: time.Since(w.started),
	}
	for _, t := range w.targets() {
		p := w.peers[t.serf]
		if p != nil && p.isSlow() {
			view.Slow++
		}
		switch {
		case p == nil || !p.heard:
			view.Unheard++
		case p.server == nil && len(p.list.Members) == 0:
			view.Vacant++
		}
	}
	return view
}

// Unanswered says why a running server is missing from the view, if one is.
func (w *Watch) Unanswered() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.peers {
		if p.err != nil {
			return p.err
		}
	}
	return nil
}

func (w *Watch) expect() int {
	if w.local.Config.Bootstrap.V {
		return 1
	}
	return w.local.Config.BootstrapExpect.V
}

// ours returns each server of the cluster once. The caller holds the lock.
func (w *Watch) ours() []election.Server {
	var found []election.Found
	for _, addr := range slices.SortedFunc(maps.Keys(w.peers), netip.AddrPort.Compare) {
		f, isThere := w.peers[addr].found()
		// A server with two addresses is found twice, and the local one may be found behind NAT.
		isKnown := f.Addr == w.self.Addr || slices.ContainsFunc(found, func(other election.Found) bool { return other.Addr == f.Addr })
		if isThere && !isKnown {
			f.Listed = w.isListed(addr)
			found = append(found, f)
		}
	}
	return election.SelectOurs(w.self, w.expect(), found)
}

// isSlow is true while something takes connections at the address, and has not shown what it is.
func (p *peer) isSlow() bool {
	hasAnswered := p.server != nil || len(p.list.Members) > 0
	if p.timedOut {
		return p.server == nil
	}
	return p.connected && !hasAnswered
}

func (p *peer) found() (election.Found, bool) {
	hasVanished := p.server == nil
	isForgotten := hasVanished && time.Since(p.foundAt) > rememberFor
	if p.lastFound == nil || isForgotten {
		return election.Found{}, false
	}
	f := *p.lastFound
	f.WasListed = p.wasListed
	if hasVanished {
		f.Runs = true
		f.Leads = false
	}
	return f, true
}

// isListed reports whether the join entries lead to addr.
func (w *Watch) isListed(addr netip.AddrPort) bool {
	listed := w.listedAddrs()
	return slices.Contains(listed, addr) || w.isInListOf(listed, addr)
}

// isInListOf reports whether one of peers has a running member at addr, and so would bring the agent to it.
func (w *Watch) isInListOf(peers []netip.AddrPort, addr netip.AddrPort) bool {
	return slices.ContainsFunc(peers, func(listed netip.AddrPort) bool {
		p := w.peers[listed]
		return p != nil && p.list.RunsAt(addr)
	})
}

func (w *Watch) listedAddrs() []netip.AddrPort {
	listed := slices.Concat(w.listed, w.local.LiteralOthers())
	return listed[:min(len(listed), mostListed)]
}

// targets are the voters of each log that is seen, what the join entries give,
// the servers that those know, the callers, and the servers that claim this one. The caller holds the lock.
func (w *Watch) targets() []target {
	var targets []target
	add := func(t target) {
		isKnown := slices.ContainsFunc(targets, func(other target) bool { return other.serf == t.serf })
		if !isKnown && !w.local.Network.IsSelf(t.serf) && t.raft != w.self.Addr {
			targets = append(targets, t)
		}
	}
	for _, server := range append([]election.Server{w.self}, w.ours()...) {
		if server.Log == nil {
			continue
		}
		for _, voter := range server.Log.Voters[:min(len(server.Log.Voters), mostListed)] {
			add(target{serf: w.serfAddrOf(voter.Addr), raft: voter.Addr})
		}
	}
	for _, addr := range w.listedAddrs() {
		add(target{serf: addr})
		if p := w.peers[addr]; p != nil {
			servers := p.list.Servers()
			for _, server := range servers[:min(len(servers), mostListed)] {
				add(target{serf: server.Addr})
			}
		}
	}
	for _, addr := range w.callers {
		add(target{serf: addr})
	}
	for addr, p := range w.peers {
		if f, isThere := p.found(); isThere && f.Claims(w.self) {
			add(target{serf: addr})
		}
	}
	return targets
}

// serfAddrOf takes a voter to have this server's serf port, unless the serf snapshot knows its host by another.
func (w *Watch) serfAddrOf(raftAddr netip.AddrPort) netip.AddrPort {
	likely := netip.AddrPortFrom(raftAddr.Addr(), w.local.Network.Member().Port())
	remembered := w.local.Disk.V.Remembered.Peers
	if slices.Contains(remembered, likely) {
		return likely
	}
	if i := slices.IndexFunc(remembered, func(peer netip.AddrPort) bool { return peer.Addr() == raftAddr.Addr() }); i >= 0 {
		return remembered[i]
	}
	return likely
}
