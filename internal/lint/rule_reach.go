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

// addressesAreNoNames finds a name that only the cluster knows, in a setting that takes an address.
func addressesAreNoNames(m *member) (findings []finding.Finding) {
	for _, setting := range []agentconfig.Value[string]{m.Config.Bind, m.Config.Advertise, m.Config.AdvertiseWAN, m.Config.Client} {
		for field, what := range map[string]string{"metadata.name": "the pod's name", "HOSTNAME": "the host name", "spec.nodeName": "the node's name"} {
			// Some clusters name their nodes by address, and Compose may be given any HOSTNAME.
			isCertain := field == "metadata.name" || field == "HOSTNAME" && m.workload.Network.Attachment == workload.Unmodelled
			if strings.HasPrefix(setting.V, machine.Placeholder(field)) {
				findings = append(findings, m.atSetting(setting, setting.V, finding.Warn(finding.AddressInvalid, "Give an address, such as that of status.podIP. Consul takes no name here.",
					"the address is %s, which is not an IP address", what).FatalIf(isCertain)))
			}
		}
	}
	return findings
}

// ownAddress compares the address that a container binds with the ones that it will have.
func ownAddress(m *member) []finding.Finding {
	n, bind := m.workload.Network, m.bindAddr()
	if n.Attachment != workload.Bridged || m.hasHiddenSettings() {
		return nil
	}
	var private []string
	for _, l := range n.Links {
		if len(l.Subnets) == 0 || slices.ContainsFunc(l.Subnets, func(p netip.Prefix) bool { return p.Addr().Is4() && p.Addr().IsPrivate() }) {
			private = append(private, l.Name)
		}
	}
	const fix = "Bind 0.0.0.0, and give an outside address as -advertise. Or fix the address with ipv4_address."
	switch {
	case bind == netip.IPv4Unspecified() && m.Config.Advertise.V == "" && len(private) > 1:
		return one(m.at(n.At, finding.Fail(finding.AddressInvalid, "Choose one with -advertise or -bind, or with CONSUL_BIND_INTERFACE.",
			"the bind address is a wildcard, and the container has several private addresses: it is on the networks %s", someOf(private))))
	case !bind.IsValid() || bind.IsUnspecified() || bind.IsLoopback() || n.Has(bind):
		return nil
	case !n.MayHave(bind):
		return one(m.atSetting(m.Config.Bind, "bind_addr", finding.Fail(finding.AddressNotLocal, fix, "the container will not have the address %v", bind)))
	}
	return one(m.atSetting(m.Config.Bind, "bind_addr", finding.Warn(finding.AddressNotLocal, fix, "the engine chooses the container's address, and it need not be %v", bind)))
}

// publishedPorts finds a port that is forwarded to a listener on loopback.
func publishedPorts(m *member) []finding.Finding {
	var ports []string
	var at workload.Place
	for _, l := range m.Network.Listeners {
		isOpen := func(other agentconfig.Listener) bool {
			return other.Addr.Port() == l.Addr.Port() && !other.Addr.Addr().IsLoopback()
		}
		i := slices.IndexFunc(m.workload.Network.Published, func(p workload.Port) bool { return p.Covers(int(l.Addr.Port())) })
		if i >= 0 && (l.Name == "http" || l.Name == "https" || l.Name == "dns") && !slices.ContainsFunc(m.Network.Listeners, isOpen) {
			ports, at = append(ports, l.Name), cmp.Or(at, m.workload.Network.Published[i].At)
		}
	}
	if len(ports) == 0 || m.hasHiddenSettings() {
		return nil
	}
	return one(m.at(at, finding.Warn(finding.PortUnserved, "Add -client=0.0.0.0, or do not publish it.",
		"nothing answers on a published port: the agent serves %s only on the container's loopback", strings.Join(slices.Compact(ports), " and "))))
}

// mostCompared bounds the agents that each is compared with. Servers come first, and a cluster has few.
const mostCompared = 9

// membersReachEachOther follows gossip, in which every agent calls the address that another advertises.
func membersReachEachOther(c *cluster) (findings []finding.Finding) {
	peers := slices.Concat(c.servers, c.all)
	peers = peers[:min(len(peers), mostCompared)]
	for _, m := range c.all {
		if f, found := m.whyUnreachable(peers); found && !m.hasHiddenSettings() && !m.launch.Maybe {
			findings = append(findings, f)
		}
	}
	return findings
}

func (m *member) whyUnreachable(peers []*member) (finding.Finding, bool) {
	n, addr := m.workload.Network, m.Network.Advertise
	const ownFix = "Advertise an address of its own at which the others reach it."
	var cutOff []string
	for _, peer := range peers {
		theirs, name := peer.workload.Network, peer.workload.Subject
		isSelf := peer.workload == m.workload
		// Without containers, agents that are all on loopback may be on one machine.
		isApart := n.Stack != theirs.Stack && (n.Attachment == workload.Bridged || !peer.Network.Advertise.IsLoopback())
		switch {
		case addr.IsLoopback() && (isSelf && m.isMany() || !isSelf && (isApart || n.Attachment == workload.Unmodelled)):
			return m.at(m.advertisedAt(), finding.Fail(finding.Unreachable, ownFix, "it advertises %v, at which no other agent reaches it", addr)), true
		case n.Stack == theirs.Stack:
		case addr.IsValid() && theirs.Has(addr) && !n.Has(addr):
			return m.at(m.advertisedAt(), finding.Fail(finding.Unreachable, ownFix, "it advertises %v, which is the address of %s", addr, name)), true
		case n.CutOffFrom(theirs) && (m.advertisesOwnAddress() || peer.advertisesOwnAddress() || m.joinsByName(peer)):
			cutOff = append(cutOff, name)
		}
	}
	// The agent to blame is one that is cut off from most.
	if cutOff = slices.Compact(slices.Sorted(slices.Values(cutOff))); len(cutOff) > 0 && 2*len(cutOff) >= countWorkloads(peers) {
		return m.at(n.At, finding.Fail(finding.Unreachable, "Put all agents of a cluster on one network.", "it shares no network with %s", someOf(cutOff))), true
	}
	if n.Attachment != workload.Bridged || !addr.IsValid() || addr.IsLoopback() || n.MayHave(addr) && !isHostAddress(n, addr) || countWorkloads(peers) < 2 {
		return finding.Finding{}, false
	}
	port := m.Config.SerfLANPort.V
	for _, udp := range []bool{false, true} {
		if !slices.ContainsFunc(n.Published, func(p workload.Port) bool {
			return p.UDP == udp && p.Covers(port) && (p.Host == p.First || p.Host == 0)
		}) {
			return m.at(m.advertisedAt(), finding.Warn(finding.Unreachable, "Publish that port under its own number, for TCP and UDP, or drop -advertise.",
				"it advertises %v, which is not the container's address, and its gossip port %d is not published there", addr, port)), true
		}
	}
	return finding.Finding{}, false
}

// isHostAddress is true of an address that the engine's default pools do not hold.
func isHostAddress(n workload.Network, addr netip.Addr) bool {
	return !addr.IsPrivate() && !n.Has(addr) && !slices.ContainsFunc(n.Links, func(l workload.Link) bool { return len(l.Subnets) > 0 })
}

func countWorkloads(members []*member) int {
	seen := map[*workload.Workload]bool{}
	for _, m := range members {
		seen[m.workload] = true
	}
	return len(seen)
}

func (m *member) advertisesOwnAddress() bool {
	return m.Config.Advertise.V == "" && !m.hasHiddenSettings() || m.workload.Network.Has(m.Network.Advertise) && m.Network.Advertise.IsValid()
}

func (m *member) joinsByName(peer *member) bool {
	return slices.ContainsFunc(m.joins, func(j join) bool {
		_, literal := j.Join.Peer.Literal()
		return !literal && len(j.targets) == 1 && j.targets[0] == peer
	})
}
