package lint

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// maxCompared bounds the peers that each agent is compared with. Servers come first, and a cluster has few.
const maxCompared = 9

// unreachableMembers finds agents that the others cannot call at the address which they advertise for gossip.
func unreachableMembers(c *cluster) (findings []finding.Finding) {
	peers := slices.Concat(c.servers, c.all)
	peers = peers[:min(len(peers), maxCompared)]
	for _, m := range c.all {
		if f, found := m.whyUnreachable(peers); found && !m.hasHiddenSettings() && !m.launch.Maybe {
			findings = append(findings, f)
		}
	}
	return findings
}

// whyUnreachable returns the first reason for which peers cannot reach m.
func (m *member) whyUnreachable(peers []*member) (finding.Finding, bool) {
	if f, found := m.advertisesWrongAddress(peers); found {
		return f, true
	}
	if f, found := m.sharesNoNetwork(peers); found {
		return f, true
	}
	joinsOutside := slices.ContainsFunc(m.joins, func(j join) bool { return len(j.targets) == 0 })
	if countWorkloads(peers) < 2 && !joinsOutside {
		return finding.Finding{}, false
	}
	if f, found := m.gossipIsNotPublished(); found {
		return f, true
	}
	return m.rpcPortIsRenumbered()
}

// advertisesWrongAddress finds an agent that advertises its own loopback, or the address of a peer.
func (m *member) advertisesWrongAddress(peers []*member) (finding.Finding, bool) {
	const fix = "Advertise an address of its own at which the others reach it."
	own := m.workload.Network
	addr := m.Network.Advertise
	for _, peer := range peers {
		theirs := peer.workload.Network
		switch {
		case addr.IsLoopback() && !m.mayShareLoopback(peer):
			f := finding.Fail(finding.Unreachable, fix, "it advertises %v, at which no other agent reaches it", addr)
			return m.at(m.advertisedAt(), f), true
		case own.Stack != theirs.Stack && addr.IsValid() && theirs.Has(addr) && !own.Has(addr):
			f := finding.Fail(finding.Unreachable, fix,
				"it advertises %v, which is the address of %s", addr, peer.workload.Subject)
			return m.at(m.advertisedAt(), f), true
		}
	}
	return finding.Finding{}, false
}

// mayShareLoopback reports whether m and peer may have the same loopback interface.
func (m *member) mayShareLoopback(peer *member) bool {
	own := m.workload.Network
	switch {
	case peer.workload == m.workload: // each replica has its own
		return !m.isReplicated()
	case own.Attachment == workload.Unmodelled: // and so has each pod
		return false
	case own.Stack == peer.workload.Network.Stack:
		return true
	case own.Attachment == workload.Bridged:
		return false
	}
	// Without containers, agents that are all on loopback may be on one machine.
	return peer.Network.Advertise.IsLoopback()
}

// sharesNoNetwork finds a container that is cut off from at least half of its peers.
// Of two that cannot reach each other, that is the one to blame.
func (m *member) sharesNoNetwork(peers []*member) (finding.Finding, bool) {
	own := m.workload.Network
	var cutOff []string
	for _, peer := range peers {
		// Two agents that use only their hosts' addresses need no network in common.
		needsNetwork := m.advertisesOwnAddress() || peer.advertisesOwnAddress() || m.joinsByName(peer)
		if needsNetwork && own.CutOffFrom(peer.workload.Network) {
			cutOff = append(cutOff, peer.workload.Subject)
		}
	}
	slices.Sort(cutOff)
	cutOff = slices.Compact(cutOff)

	if len(cutOff) == 0 || 2*len(cutOff) < countWorkloads(peers) {
		return finding.Finding{}, false
	}
	return m.at(own.At, finding.Fail(finding.Unreachable, "Put all agents of a cluster on one network.",
		"it shares no network with %s", shortList(cutOff))), true
}

// gossipIsNotPublished finds a container that advertises an outside address, from which gossip is not forwarded to it.
func (m *member) gossipIsNotPublished() (finding.Finding, bool) {
	if !m.advertisesOutsideAddress() {
		return finding.Finding{}, false
	}

	port := m.Config.SerfLANPort.V
	var overTCP, overUDP bool
	for _, p := range m.workload.Network.Published {
		if p.Covers(port) && p.MayKeepNumber() {
			overTCP = overTCP || !p.UDP
			overUDP = overUDP || p.UDP
		}
	}
	if overTCP && overUDP {
		return finding.Finding{}, false
	}
	return m.at(m.advertisedAt(), finding.Warn(finding.Unreachable,
		"Publish that port under its own number, for TCP and UDP, or drop -advertise.",
		"it advertises %v, which is not the container's address, and its gossip port %d is not published there",
		m.Network.Advertise, port)), true
}

// rpcPortIsRenumbered finds such a server whose RPC port is published, but only under another number.
func (m *member) rpcPortIsRenumbered() (finding.Finding, bool) {
	if !m.Config.Server.V || !m.advertisesOutsideAddress() {
		return finding.Finding{}, false
	}

	port := m.Config.ServerPort.V
	var published []workload.Port
	for _, p := range m.workload.Network.Published {
		if p.Covers(port) {
			published = append(published, p)
		}
	}
	if len(published) == 0 || slices.ContainsFunc(published, workload.Port.MayKeepNumber) {
		return finding.Finding{}, false
	}
	return m.at(published[0].At, finding.Warn(finding.Unreachable,
		"Publish that port under its own number, or set ports.server to the published one.",
		"it advertises %v with its RPC port %d, which is published there under another number", m.Network.Advertise, port)), true
}

// advertisesOutsideAddress is true of a container that advertises an address which is not its own.
func (m *member) advertisesOutsideAddress() bool {
	network := m.workload.Network
	addr := m.Network.Advertise
	if network.Attachment != workload.Bridged || !addr.IsValid() || addr.IsLoopback() {
		return false
	}
	return !network.MayHave(addr) || isHostAddress(network, addr)
}

// isHostAddress is true of an address that the engine's default pools do not hold.
func isHostAddress(n workload.Network, addr netip.Addr) bool {
	hasOwnSubnets := slices.ContainsFunc(n.Links, func(l workload.Link) bool { return len(l.Subnets) > 0 })
	return !addr.IsPrivate() && !n.Has(addr) && !hasOwnSubnets
}

func countWorkloads(members []*member) int {
	seen := map[*workload.Workload]bool{}
	for _, m := range members {
		seen[m.workload] = true
	}
	return len(seen)
}

// advertisesOwnAddress reports whether the agent is certain to advertise its container's address.
func (m *member) advertisesOwnAddress() bool {
	if m.Config.Advertise.V == "" && !m.hasHiddenSettings() {
		return true
	}
	return m.Network.Advertise.IsValid() && m.workload.Network.Has(m.Network.Advertise)
}

func (m *member) joinsByName(peer *member) bool {
	return slices.ContainsFunc(m.joins, func(j join) bool {
		_, literal := j.Peer.Literal()
		return !literal && len(j.targets) == 1 && j.targets[0] == peer
	})
}
