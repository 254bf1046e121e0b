package compose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// namesOf returns the names and addresses under which other services reach one.
func (p *project) namesOf(name string, s service) []string {
	names := []string{name, "tasks." + name, p.text(s.last("hostname")).Value, p.text(s.last("container_name")).Value}
	for _, networks := range s.all("networks") {
		for _, network := range networks.Entries() {
			names = append(names, p.text(network.Get("ipv4_address")).Value, p.text(network.Get("ipv6_address")).Value)
			for _, alias := range network.Get("aliases").Items() {
				names = append(names, p.text(alias).Value)
			}
		}
	}
	return names
}

func (p *project) names(agents []*workload.Workload) workload.Resolver {
	// Any name that the project mentions is meant, even if it leads to no agent.
	byName := map[string][]*workload.Workload{}
	for w, names := range p.aliases {
		for _, name := range names {
			byName[strings.ToLower(name)] = nil
		}
		for _, link := range p.services[w.Containers[0].Name].items("links") {
			_, alias, _ := strings.Cut(link.String(), ":")
			byName[strings.ToLower(alias)] = nil
		}
	}
	var known []string
	for _, w := range agents {
		for _, name := range p.aliases[w] {
			name = strings.ToLower(name)
			if have := byName[name]; name != "" && (len(have) == 0 || have[len(have)-1] != w) {
				byName[name], known = append(have, w), append(known, name)
			}
		}
	}
	return func(from *workload.Workload, host string) workload.Peer {
		if found, meant := byName[host]; meant || strings.ContainsAny(host, ".:") || p.seesOtherHosts(from) {
			return workload.Peer{Workloads: found}
		}
		if near, found := workload.Nearest(host, known); found {
			return workload.Peer{Mistake: "the project has no service of that name", Fix: fmt.Sprintf("Did you mean %q?", near)}
		}
		return workload.Peer{}
	}
}

// seesOtherHosts reports whether a short name may be that of a host outside the project.
func (p *project) seesOtherHosts(w *workload.Workload) bool {
	s := p.services[w.Containers[0].Name]
	networks := []string{"default"}
	for _, node := range s.all("networks") {
		for name := range node.Entries() {
			networks = append(networks, name)
		}
		for _, item := range node.Items() {
			networks = append(networks, item.String())
		}
	}
	return w.Exposed ||
		slices.ContainsFunc([]string{"extra_hosts", "external_links", "dns", "dns_search"}, func(key string) bool { return s.last(key).Exists() }) ||
		slices.ContainsFunc(networks, func(name string) bool {
			external := p.declared["networks/"+name].Get("external")
			return external.IsTrue() || external.IsMap()
		})
}
