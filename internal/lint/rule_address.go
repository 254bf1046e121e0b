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
			f := finding.Warn(finding.AddressInvalid,
				"Give an address, such as that of status.podIP. Consul takes no name here.",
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
		f = finding.Warn(finding.AddressNotLocal, fix,
			"the engine chooses the container's address, and it need not be %v", bind)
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
