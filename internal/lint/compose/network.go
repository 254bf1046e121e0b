package compose

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
)

// defaultBridge is the engine's own network, on which no service has a name.
const defaultBridge = "the default bridge"

// stackOwner follows `network_mode: service:NAME` to the service whose interfaces are used.
func (p *project) stackOwner(name string) string {
	for range maxExtends {
		other, shares := strings.CutPrefix(p.text(p.services[name].last("network_mode")).Value, "service:")
		if !shares || p.services[other] == nil {
			break
		}
		name = other
	}
	return name
}

// attachments returns a service's settings for each of its networks.
func (s service) attachments() map[string]service {
	byName := map[string]service{}
	for _, node := range s.all("networks") {
		for name, settings := range node.Entries() {
			byName[name] = append(byName[name], settings)
		}
		for _, item := range node.Items() {
			byName[item.String()] = append(byName[item.String()], yamltree.Node{})
		}
	}
	if len(byName) == 0 {
		byName["default"] = nil
	}
	return byName
}

func (p *project) network(name string) workload.Network {
	name = p.stackOwner(name)
	s := p.services[name]
	n := workload.Network{
		Attachment: workload.Bridged,
		Stack:      name,
		At:         cmp.Or(s.last("network_mode").At(), s.last("networks").At(), s[len(s)-1].At()),
	}

	switch p.text(cmp.Or(s.last("network_mode"), s.last("net"))).Value {
	case "":
		attachments := s.attachments()
		for _, key := range slices.Sorted(maps.Keys(attachments)) {
			n.Links = append(n.Links, p.link(key, attachments[key]))
		}
	case "bridge", "default":
		n.Links = []workload.Link{{Name: defaultBridge}}
	case "none":
	case "host":
		return workload.Network{Attachment: workload.HostNetwork, At: n.At}
	default:
		return workload.Network{}
	}
	if n.IsOn("host") {
		return workload.Network{Attachment: workload.HostNetwork, At: n.At}
	}

	for _, node := range s.items("ports") {
		n.Published = append(n.Published, p.port(node))
	}
	return n
}

func (p *project) link(key string, settings service) workload.Link {
	declared := p.declared["networks/"+key]
	driver := p.text(declared.Get("driver")).Value
	l := workload.Link{Name: p.networkName(key), Routed: !slices.Contains([]string{"", "bridge", "overlay"}, driver)}
	l.Addr, _ = netip.ParseAddr(p.text(settings.last("ipv4_address")).Value)
	for _, pool := range declared.Get("ipam", "config").Items() {
		subnet, err := netip.ParsePrefix(p.text(pool.Get("subnet")).Value)
		if err != nil {
			return workload.Link{Name: l.Name, Addr: l.Addr, Routed: l.Routed}
		}
		l.Subnets = append(l.Subnets, subnet)
	}
	return l
}

// networkName is the engine's name for a network, which two keys may share.
func (p *project) networkName(key string) string {
	declared := p.declared["networks/"+key]
	return cmp.Or(p.text(declared.Get("name")).Value, p.text(declared.Get("external", "name")).Value, key)
}

// isOnExternalNetwork reports whether containers of other projects may be beside a service.
func (p *project) isOnExternalNetwork(s service) bool {
	for key := range s.attachments() {
		if external := p.declared["networks/"+key].Get("external"); external.IsTrue() || external.IsMap() {
			return true
		}
	}
	return false
}
