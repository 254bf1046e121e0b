package lint

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// nameAsAddress finds the name of a pod, host or node in a setting that takes an IP address.
func nameAsAddress(m *member) (findings []finding.Finding) {
	names := []struct {
		placeholder, what string
		isCertain         bool
	}{
		{placeholder: "metadata.name", what: "the pod's name", isCertain: true},
		// Compose may be given any HOSTNAME, even an address.
		{placeholder: "HOSTNAME", what: "the host name", isCertain: m.workload.Network.Attachment == workload.Unmodelled},
		// Some clusters name their nodes by address.
		{placeholder: "spec.nodeName", what: "the node's name", isCertain: false},
	}
	settings := []agentconfig.Value[string]{m.Config.Bind, m.Config.Advertise, m.Config.AdvertiseWAN, m.Config.Client}
	for _, setting := range settings {
		for _, name := range names {
			if !strings.HasPrefix(setting.V, machine.Placeholder(name.placeholder)) {
				continue
			}
			f := finding.Warn(finding.AddressInvalid, "Give an address, such as that of status.podIP. Consul takes no name here.",
				"the address is %s, which is not an IP address", name.what)
			findings = append(findings, m.atSetting(setting, setting.V, f.FatalIf(name.isCertain)))
		}
	}
	return findings
}

// unusableBindAddress compares the address that a container binds with the ones that it will have.
func unusableBindAddress(m *member) []finding.Finding {
	network := m.workload.Network
	if network.Attachment != workload.Bridged || m.hasHiddenSettings() {
		return nil
	}

	bind := m.bindAddr()
	private := privateNetworks(network)
	if bind == netip.IPv4Unspecified() && m.Config.Advertise.V == "" && len(private) > 1 {
		return one(m.at(network.At, finding.Fail(finding.AddressInvalid,
			"Choose one with -advertise or -bind, or with CONSUL_BIND_INTERFACE.",
			"the bind address is a wildcard, and the container has several private addresses: it is on the networks %s",
			shortList(private))))
	}
	if !bind.IsValid() || bind.IsUnspecified() || bind.IsLoopback() || network.Has(bind) {
		return nil
	}

	const fix = "Bind 0.0.0.0, and give an outside address as -advertise. Or fix the address with ipv4_address."
	f := finding.Fail(finding.AddressNotLocal, fix, "the container will not have the address %v", bind)
	if network.MayHave(bind) {
		f = finding.Warn(finding.AddressNotLocal, fix, "the engine chooses the container's address, and it need not be %v", bind)
	}
	return one(m.atSetting(m.Config.Bind, "bind_addr", f))
}

// privateNetworks names the networks on which a container gets a private IPv4 address.
// A network with no subnets of its own gets one of the engine's, which are private.
func privateNetworks(network workload.Network) []string {
	isPrivate := func(subnet netip.Prefix) bool { return subnet.Addr().Is4() && subnet.Addr().IsPrivate() }
	var names []string
	for _, link := range network.Links {
		if len(link.Subnets) == 0 || slices.ContainsFunc(link.Subnets, isPrivate) {
			names = append(names, link.Name)
		}
	}
	return names
}

// unservedPorts finds a port that is forwarded to a listener on loopback.
func unservedPorts(m *member) []finding.Finding {
	published := m.workload.Network.Published
	var unserved []string
	var at workload.Place
	for _, listener := range m.Network.Listeners {
		if !slices.Contains([]string{"http", "https", "dns"}, listener.Name) {
			continue
		}
		port := listener.Addr.Port()
		servesOthers := func(l agentconfig.Listener) bool { return l.Addr.Port() == port && !l.Addr.Addr().IsLoopback() }
		i := slices.IndexFunc(published, func(p workload.Port) bool { return p.Covers(int(port)) })
		if i >= 0 && !slices.ContainsFunc(m.Network.Listeners, servesOthers) {
			unserved = append(unserved, listener.Name)
			at = cmp.Or(at, published[i].At)
		}
	}
	if len(unserved) == 0 || m.hasHiddenSettings() {
		return nil
	}
	return one(m.at(at, finding.Warn(finding.PortUnserved, "Add -client=0.0.0.0, or do not publish it.",
		"nothing answers on a published port: the agent serves %s only on the container's loopback",
		strings.Join(slices.Compact(unserved), " and "))))
}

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
	if countWorkloads(peers) < 2 {
		return finding.Finding{}, false
	}
	return m.gossipIsNotPublished()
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
			f := finding.Fail(finding.Unreachable, fix, "it advertises %v, which is the address of %s", addr, peer.workload.Subject)
			return m.at(m.advertisedAt(), f), true
		}
	}
	return finding.Finding{}, false
}

// mayShareLoopback reports whether m and peer may have the same loopback interface.
func (m *member) mayShareLoopback(peer *member) bool {
	own := m.workload.Network
	switch {
	case peer.workload == m.workload: // forEachMember replica has its own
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
	network := m.workload.Network
	addr := m.Network.Advertise
	if network.Attachment != workload.Bridged || !addr.IsValid() || addr.IsLoopback() {
		return finding.Finding{}, false
	}
	if network.MayHave(addr) && !isHostAddress(network, addr) {
		return finding.Finding{}, false
	}

	port := m.Config.SerfLANPort.V
	var overTCP, overUDP bool
	for _, p := range network.Published {
		mayKeepNumber := p.Host == p.First || p.Host == 0
		if p.Covers(port) && mayKeepNumber {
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
		addr, port)), true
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
