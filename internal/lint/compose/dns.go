package compose

import (
	"cmp"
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

// outlook is what a service's own settings add to the project's names.
type outlook struct {
	stack string
	// links gives the stack behind each name of its `links`.
	links map[string]string
	// hasOwnNames says that it resolves names which the project does not give, and
	// seesOthers that containers of other projects may be beside it.
	hasOwnNames, seesOthers bool
}

func (p *project) outlookOf(name string) outlook {
	stack := p.stackOwner(name)
	s := p.services[stack]
	o := outlook{stack: stack, links: map[string]string{}, seesOthers: p.isOnForeignNetwork(s)}
	o.hasOwnNames = slices.ContainsFunc([]string{"extra_hosts", "external_links", "dns", "dns_search"}, func(key string) bool { return s.last(key).Exists() })
	for _, link := range s.items("links") {
		target, alias, _ := strings.Cut(p.text(link).Value, ":")
		o.links[strings.ToLower(cmp.Or(alias, target))] = p.stackOwner(target)
	}
	return o
}

// zone is the project's DNS. It holds nothing of the parsed files, so that their memory is freed.
type zone struct {
	records  map[string][]record
	outlooks map[*workload.Workload]outlook
}

func (p *project) zone() zone {
	z := zone{p.records(), map[*workload.Workload]outlook{}}
	for _, w := range p.Workloads {
		z.outlooks[w] = p.outlookOf(w.Containers[0].Name)
	}
	return z
}

func (z zone) names(agents []*workload.Workload) workload.Resolver {
	records, byStack := map[string][]record{}, map[string][]*workload.Workload{}
	for _, w := range agents {
		byStack[z.outlooks[w].stack] = append(byStack[z.outlooks[w].stack], w)
	}
	var known []string
	for name, found := range z.records {
		records[name] = workload.Few(slices.DeleteFunc(slices.Compact(slices.Clone(found)), func(r record) bool { return byStack[r.stack] == nil }))
		if len(records[name]) > 0 {
			known = append(known, name)
		}
	}
	slices.Sort(known)
	return func(from *workload.Workload, host string) workload.Peer {
		o := z.outlooks[from]
		if stack, found := o.links[host]; found {
			return workload.Peer{Workloads: byStack[stack], Direct: true}
		}
		// Any name that the project mentions is meant, even if it leads to no agent.
		if found, meant := records[host]; meant {
			peer := answer(from, host, found, byStack)
			if o.hasOwnNames {
				peer.Mistake = ""
			}
			return peer
		}
		if strings.ContainsAny(host, ".:") || from.Exposed || o.hasOwnNames || o.seesOthers {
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
