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
		s := p.services[name]
		stack := p.stackOwner(name)
		add := func(network string, names ...string) {
			for _, name := range names {
				if name != "" {
					lower := strings.ToLower(name)
					byName[lower] = append(byName[lower], record{stack: stack, network: network})
				}
			}
		}
		add("", name, "tasks."+name, p.text(s.last("hostname")).Value, p.text(s.last("container_name")).Value)
		for key, settings := range s.attachments() {
			network := p.networkName(key)
			add(network, p.text(settings.last("ipv4_address")).Value, p.text(settings.last("ipv6_address")).Value)
			for _, alias := range settings.items("aliases") {
				add(network, p.text(alias).Value)
			}
		}
	}
	return byName
}

// dnsView is what a service's own settings add to the project's names.
type dnsView struct {
	stack string
	// links gives the stack behind each name of its `links`.
	links map[string]string
	// hasOwnNames says that it resolves names which the project does not give.
	hasOwnNames bool
	// onExternalNetwork says that containers of other projects may be on its networks.
	onExternalNetwork bool
}

func (p *project) dnsViewOf(name string) dnsView {
	stack := p.stackOwner(name)
	s := p.services[stack]
	view := dnsView{stack: stack, links: map[string]string{}, onExternalNetwork: p.isOnExternalNetwork(s)}
	isSet := func(key string) bool { return s.last(key).Exists() }
	view.hasOwnNames = slices.ContainsFunc([]string{"extra_hosts", "external_links", "dns", "dns_search"}, isSet)
	for _, link := range s.items("links") {
		target, alias, _ := strings.Cut(p.text(link).Value, ":")
		view.links[strings.ToLower(cmp.Or(alias, target))] = p.stackOwner(target)
	}
	return view
}

// zone is the project's DNS. It holds nothing of the parsed files, so that their memory is freed.
type zone struct {
	records map[string][]record
	views   map[*workload.Workload]dnsView
}

func (p *project) zone() zone {
	z := zone{records: p.records(), views: map[*workload.Workload]dnsView{}}
	for _, w := range p.Workloads {
		z.views[w] = p.dnsViewOf(w.Containers[0].Name)
	}
	return z
}

// resolver is the zone, cut down to the services that run an agent.
type resolver struct {
	views   map[*workload.Workload]dnsView
	byStack map[string][]*workload.Workload
	// records has every name of the project, with only the records that lead to an agent.
	records map[string][]record
	// agentNames are the names that have such a record, sorted.
	agentNames []string
}

func (z zone) names(agents []*workload.Workload) workload.Resolver {
	r := resolver{views: z.views, byStack: map[string][]*workload.Workload{}, records: map[string][]record{}}
	for _, w := range agents {
		stack := z.views[w].stack
		r.byStack[stack] = append(r.byStack[stack], w)
	}

	hasNoAgent := func(rec record) bool { return r.byStack[rec.stack] == nil }
	for name, all := range z.records {
		distinct := slices.Compact(slices.Clone(all))
		r.records[name] = workload.FirstFew(slices.DeleteFunc(distinct, hasNoAgent))
		if len(r.records[name]) > 0 {
			r.agentNames = append(r.agentNames, name)
		}
	}
	slices.Sort(r.agentNames)
	return r.resolve
}

func (r resolver) resolve(from *workload.Workload, host string) workload.Resolution {
	view := r.views[from]
	if stack, found := view.links[host]; found {
		return workload.Resolution{Workloads: r.byStack[stack], Direct: true}
	}

	// A name that the project mentions is no misspelling, even if it leads to no agent.
	if _, mentioned := r.records[host]; mentioned {
		peer := r.lookUp(from, host)
		if view.hasOwnNames {
			peer.Mistake = ""
		}
		return peer
	}

	mayBeOutside := strings.ContainsAny(host, ".:") || from.Exposed || view.hasOwnNames || view.onExternalNetwork
	if mayBeOutside {
		return workload.Resolution{}
	}
	if near, found := workload.NearestName(host, r.agentNames); found {
		return workload.Resolution{
			Mistake: "the project has no service of that name",
			Fix:     fmt.Sprintf("Did you mean %q?", near),
		}
	}
	return workload.Resolution{}
}

// lookUp returns the agents that from finds under a name of the project.
// If it finds none, lookUp returns those that were meant, and why they are hidden.
func (r resolver) lookUp(from *workload.Workload, host string) workload.Resolution {
	_, err := netip.ParseAddr(host)
	isAddress := err == nil

	visible := workload.Resolution{Direct: true}
	hidden := workload.Resolution{Fix: "Put both on one network of the project, or join by address."}
	for _, rec := range r.records[host] {
		for _, to := range workload.FirstFew(r.byStack[rec.stack]) {
			why := whyNameIsHidden(rec, from.Network, to.Network)
			if isAddress || to == from || why == "" {
				visible.Workloads = append(visible.Workloads, to)
				continue
			}
			hidden.Workloads = append(hidden.Workloads, to)
			hidden.Mistake = why
		}
	}
	if len(visible.Workloads) > 0 {
		return visible
	}
	return hidden
}

// whyNameIsHidden says why a service on own cannot look up the record of one on theirs. It is empty if it may.
func whyNameIsHidden(rec record, own, theirs workload.Network) string {
	switch {
	case own.Attachment == workload.Unmodelled || theirs.Attachment == workload.Unmodelled:
		return ""
	case own.Attachment == workload.HostNetwork && theirs.Attachment == workload.HostNetwork:
		return "" // it may be a host's name too
	case own.Attachment == workload.HostNetwork || theirs.Attachment == workload.HostNetwork:
		return "services have no names on the host's network"
	case own.IsOn(defaultBridge):
		return "services have no names on the default bridge"
	case rec.network != "" && !own.IsOn(rec.network) && !own.CutOffFrom(theirs):
		return "it is an alias only on the network " + rec.network
	}
	return ""
}
