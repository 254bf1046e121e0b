package kube

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/lint/workload"
)

// zone is the cluster's DNS, as far as it leads to agents.
type zone struct {
	*reader
	selected map[*object][]*workload.Workload
	// governed holds workloads by the Service that gives their pods names.
	governed index[*workload.Workload]
	// known holds, under the empty key, the names of the Services that lead to agents.
	known index[string]
}

func (r *reader) names(agents []*workload.Workload) workload.Resolver {
	z := zone{r, map[*object][]*workload.Workload{}, index[*workload.Workload]{}, index[string]{}}
	labelled := index[*workload.Workload]{}
	for _, w := range agents {
		for key, value := range r.pods[w].template.Get("metadata", "labels").Entries() {
			labelled.add(w.Scope, key+"="+value.String(), w)
		}
		if service := r.pods[w].governingService(); service != "" {
			z.governed.add(w.Scope, service, w)
		}
	}
	for _, service := range r.services {
		if z.selected[service] = r.selectedBy(service, labelled); len(z.selected[service]) > 0 {
			z.known.add(service.namespace, "", service.name)
		}
	}
	return z.resolve
}

func (p pod) governingService() string {
	return cmp.Or(p.Get("spec", "serviceName").String(), p.spec("subdomain").String())
}

func placeOf(w *workload.Workload) workload.Place { return w.At }

func (r *reader) selectedBy(service *object, labelled index[*workload.Workload]) []*workload.Workload {
	selector := map[string]string{}
	var fewest []*workload.Workload
	for key, value := range service.Get("spec", "selector").Entries() {
		if having := labelled.get(service.namespace, key+"="+value.String()); len(selector) == 0 || len(having) < len(fewest) {
			fewest = having
		}
		selector[key] = value.String()
	}
	return closest(slices.DeleteFunc(slices.Clone(fewest), func(w *workload.Workload) bool {
		for key, value := range selector {
			if r.pods[w].template.Get("metadata", "labels", key).String() != value {
				return true
			}
		}
		return false
	}), service.At(), placeOf)
}

// dnsName is [POD.]SERVICE[.NAMESPACE[.svc[.DOMAIN]]].
type dnsName struct{ pod, service, namespace string }

// readings returns what a name may stand for, from a pod in the namespace own.
func readings(host, own string) []dnsName {
	if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	var labels []string
	// A placeholder may hold dots of its own.
	for rest := strings.TrimSuffix(host, "."); rest != ""; {
		var label string
		label, rest = cutLabel(rest)
		labels = append(labels, label)
	}
	svc := slices.Index(labels, "svc")
	if svc >= 0 {
		labels = labels[:svc]
	}
	var names []dnsName
	switch len(labels) {
	case 1:
		names = []dnsName{{"", labels[0], own}}
	case 2:
		if svc < 0 {
			names = []dnsName{{labels[0], labels[1], own}}
		}
		names = append(names, dnsName{"", labels[0], labels[1]})
	case 3:
		names = []dnsName{{labels[0], labels[1], labels[2]}}
	}
	for i, name := range names {
		if machine.HasPlaceholder(name.namespace) {
			names[i].namespace = own
		}
	}
	return slices.DeleteFunc(names, func(name dnsName) bool { return machine.HasPlaceholder(name.service) })
}

func cutLabel(host string) (label, rest string) {
	marks := []rune(machine.Placeholder(""))
	inside := false
	for i, r := range host {
		if r == '.' && !inside {
			return host[:i], host[i+1:]
		}
		inside = r == marks[0] || inside && r != marks[1]
	}
	return host, ""
}

func (z zone) resolve(from *workload.Workload, host string) workload.Peer {
	names := readings(host, from.Scope)
	for _, name := range names {
		if peer, found := z.lookUp(from, name); found {
			return peer
		}
	}
	for _, name := range names {
		if peer := z.misspelt(from, name); peer.Mistake != "" {
			return peer
		}
	}
	return workload.Peer{}
}

func (z zone) lookUp(from *workload.Workload, name dnsName) (peer workload.Peer, found bool) {
	service := z.find("Service", name.namespace, name.service, from.At)
	governed := closest(z.governed.get(name.namespace, name.service), from.At, placeOf)
	switch {
	case service == nil:
		// The Service is in a file that was not given.
		peer.Workloads = governed
	case len(z.selected[service]) == 0 && len(governed) > 0 && service.Get("spec", "selector").IsMap():
		peer.Mistake = fmt.Sprintf("%v selects none of the pods of %s", service, governed[0].Subject)
		peer.Fix = "Make the Service's selector match the pods' labels."
		return peer, true
	default:
		peer.Workloads, peer.ReadyOnly = z.selected[service], readyOnly(service)
		peer.Direct = service.Get("spec", "clusterIP").String() == "None"
	}
	if name.pod != "" && !machine.HasPlaceholder(name.pod) && len(peer.Workloads) > 0 {
		return z.onePod(peer, name), true
	}
	return peer, service != nil || len(governed) > 0
}

func readyOnly(service *object) workload.Text {
	publish := service.Get("spec", "publishNotReadyAddresses")
	if publish.IsTrue() {
		return workload.Text{}
	}
	return workload.Text{Value: service.String(), At: cmp.Or(publish.At(), service.Get("spec", "clusterIP").At(), service.At())}
}

// onePod narrows a Service's answer to the pod of that name.
func (z zone) onePod(peer workload.Peer, name dnsName) workload.Peer {
	const fix = "Name a pod that will exist, or join through the Service's own name."
	mistake := workload.Peer{}
	for _, w := range peer.Workloads {
		p := z.pods[w]
		if w.Hostname.Value == name.pod {
			return workload.Peer{Workloads: []*workload.Workload{w}, Direct: true, ReadyOnly: peer.ReadyOnly}
		}
		if p.kind != "StatefulSet" {
			continue
		}
		ordinal, isPod := ordinalOf(name.pod, p.name)
		first, _ := strconv.Atoi(p.Get("spec", "ordinals", "start").String())
		switch {
		case !isPod:
			if mistake.Mistake == "" {
				mistake = workload.Peer{Mistake: fmt.Sprintf("the pods of %s are called %s-%d and so on", w.Subject, p.name, first), Fix: fix}
			}
		case p.governingService() != name.service:
			mistake = workload.Peer{
				Mistake: fmt.Sprintf("the pods of %s get their names under its serviceName, %q", w.Subject, p.governingService()),
				Fix:     "Make serviceName and the join name agree.",
			}
		case ordinal < first || w.Replicas > 0 && ordinal >= first+w.Replicas:
			mistake = workload.Peer{Mistake: fmt.Sprintf("the last pod of %s is %s-%d", w.Subject, p.name, first+w.Replicas-1), Fix: fix}
		default:
			return workload.Peer{Workloads: []*workload.Workload{w}, Direct: true, ReadyOnly: peer.ReadyOnly}
		}
	}
	// The Service may also select a StatefulSet that is not in the input.
	if _, near := workload.Nearest(setOf(name.pod), z.setNames(peer.Workloads)); !near && !slices.Contains(z.setNames(peer.Workloads), setOf(name.pod)) {
		return workload.Peer{}
	}
	return mistake
}

func (z zone) setNames(workloads []*workload.Workload) (names []string) {
	for _, w := range workloads {
		names = append(names, z.pods[w].name)
	}
	return names
}

// setOf returns the StatefulSet that a pod's name implies.
func setOf(pod string) string { return strings.TrimSuffix(strings.TrimRight(pod, "0123456789"), "-") }

func ordinalOf(pod, set string) (int, bool) {
	suffix, found := strings.CutPrefix(pod, set+"-")
	ordinal, err := strconv.Atoi(suffix)
	return ordinal, found && err == nil
}

func (z zone) misspelt(from *workload.Workload, name dnsName) workload.Peer {
	if set := z.find("StatefulSet", name.namespace, setOf(name.service), from.At); set != nil && name.pod == "" && strings.HasPrefix(name.service, set.name+"-") {
		return workload.Peer{
			Mistake: "a pod's name resolves only with its Service's name after it",
			Fix:     fmt.Sprintf("Write %s.%s.", name.service, set.Get("spec", "serviceName").String()),
		}
	}
	if near, found := workload.Nearest(name.service, z.known.get(name.namespace, "")); found {
		return workload.Peer{Mistake: fmt.Sprintf("the input has no Service %q", name.service), Fix: fmt.Sprintf("Did you mean %q?", near)}
	}
	if _, near := workload.Nearest(name.namespace, []string{from.Scope}); near && slices.Contains(z.known.get(from.Scope, ""), name.service) {
		return workload.Peer{Mistake: fmt.Sprintf("the input has no such Service in the namespace %q", name.namespace), Fix: fmt.Sprintf("Did you mean %q?", from.Scope)}
	}
	return workload.Peer{}
}
