package compose

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// record says that a name leads to the interfaces of a service, on one network or on all of its own.
type record struct{ stack, network string }

// records returns every name and fixed address in the project.
func (p *project) records() map[string][]record {
	byName := map[string][]record{}
	for _, name := range p.order {
		s, stack := p.services[name], p.stackOwner(name)
		add := func(network string, names ...string) {
			for _, name := range names {
				if name = strings.ToLower(name); name != "" {
					byName[name] = append(byName[name], record{stack, network})
				}
			}
		}
		add("", name, "tasks."+name, p.text(s.last("hostname")).Value, p.text(s.last("container_name")).Value)
		for key, settings := range s.attachments() {
			add(p.networkName(key), p.text(settings.last("ipv4_address")).Value, p.text(settings.last("ipv6_address")).Value)
			for _, alias := range settings.items("aliases") {
				add(p.networkName(key), p.text(alias).Value)
			}
		}
	}
	return byName
}

// linked returns the service that one of from's `links` gives this name.
func (p *project) linked(from service, host string) (name string, found bool) {
	for _, link := range from.items("links") {
		name, alias, renamed := strings.Cut(p.text(link).Value, ":")
		if strings.EqualFold(alias, host) || !renamed && strings.EqualFold(name, host) {
			return p.stackOwner(name), true
		}
	}
	return "", false
}

func (p *project) names(agents []*workload.Workload) workload.Resolver {
	records, byStack := p.records(), map[string][]*workload.Workload{}
	for _, w := range agents {
		stack := p.stackOwner(w.Containers[0].Name)
		byStack[stack] = append(byStack[stack], w)
	}
	var known []string
	for name, found := range records {
		records[name] = workload.Few(slices.DeleteFunc(slices.Compact(found), func(r record) bool { return byStack[r.stack] == nil }))
		if len(records[name]) > 0 {
			known = append(known, name)
		}
	}
	slices.Sort(known)
	return func(from *workload.Workload, host string) workload.Peer {
		s := p.services[p.stackOwner(from.Containers[0].Name)]
		if stack, found := p.linked(s, host); found {
			return workload.Peer{Workloads: byStack[stack], Direct: true}
		}
		// Any name that the project mentions is meant, even if it leads to no agent.
		if found, meant := records[host]; meant {
			peer := answer(from, host, found, byStack)
			if hasOwnNames(s) {
				peer.Mistake = ""
			}
			return peer
		}
		if strings.ContainsAny(host, ".:") || from.Exposed || hasOwnNames(s) || p.isOnForeignNetwork(s) {
			return workload.Peer{}
		}
		if near, found := workload.Nearest(host, known); found {
			return workload.Peer{Mistake: "the project has no service of that name", Fix: fmt.Sprintf("Did you mean %q?", near)}
		}
		return workload.Peer{}
	}
}

// answer gives the agents that from can look up, or else those that it was meant to.
func answer(from *workload.Workload, host string, records []record, byStack map[string][]*workload.Workload) workload.Peer {
	_, notAddress := netip.ParseAddr(host)
	visible, hidden := workload.Peer{Direct: true}, workload.Peer{Fix: "Put both on one network of the project, or join by address."}
	for _, r := range records {
		for _, to := range workload.Few(byStack[r.stack]) {
			own, theirs := from.Network, to.Network
			why := ""
			switch {
			case notAddress == nil || to == from || own.Attachment == workload.Unmodelled || theirs.Attachment == workload.Unmodelled:
			case own.Attachment == workload.HostNetwork && theirs.Attachment == workload.HostNetwork: // it may be a host's name too
			case own.Attachment == workload.HostNetwork || theirs.Attachment == workload.HostNetwork:
				why = "services have no names on the host's network"
			case own.IsOn(defaultBridge):
				why = "services have no names on the default bridge"
			case r.network != "" && !own.IsOn(r.network) && !own.CutOffFrom(theirs):
				why = "it is an alias only on the network " + r.network
			}
			if why == "" {
				visible.Workloads = append(visible.Workloads, to)
			} else {
				hidden.Workloads, hidden.Mistake = append(hidden.Workloads, to), why
			}
		}
	}
	if len(visible.Workloads) > 0 {
		return visible
	}
	return hidden
}

// hasOwnNames reports whether a service resolves names that the project does not give.
func hasOwnNames(s service) bool {
	return slices.ContainsFunc([]string{"extra_hosts", "external_links", "dns", "dns_search"}, func(key string) bool { return s.last(key).Exists() })
}
