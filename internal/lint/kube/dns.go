package kube

import (
	"cmp"
	"fmt"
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
	// serviceNames holds, under the empty key, the names of the Services that lead to agents.
	serviceNames index[string]
}

// names builds the zone for the workloads that run an agent, and returns its resolver.
func (r *reader) names(agents []*workload.Workload) workload.Resolver {
	z := zone{
		reader:       r,
		selected:     map[*object][]*workload.Workload{},
		governed:     index[*workload.Workload]{},
		serviceNames: index[string]{},
	}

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
		z.selected[service] = r.selectedBy(service, labelled)
		if len(z.selected[service]) > 0 {
			z.serviceNames.add(service.namespace, "", service.name)
		}
	}
	return z.resolve
}

func (p pod) governingService() string {
	return cmp.Or(p.Get("spec", "serviceName").String(), p.spec("subdomain").String())
}

func placeOf(w *workload.Workload) workload.Place { return w.At }

// selectedBy returns the workloads whose pods have every label of a Service's selector.
// labelled holds the workloads by "KEY=VALUE".
func (r *reader) selectedBy(service *object, labelled index[*workload.Workload]) []*workload.Workload {
	// Only the workloads that have the selector's rarest label need to be compared.
	selector := map[string]string{}
	var candidates []*workload.Workload
	for key, value := range service.Get("spec", "selector").Entries() {
		having := labelled.get(service.namespace, key+"="+value.String())
		if len(selector) == 0 || len(having) < len(candidates) {
			candidates = having
		}
		selector[key] = value.String()
	}

	lacksLabel := func(w *workload.Workload) bool {
		for key, value := range selector {
			if r.pods[w].template.Get("metadata", "labels", key).String() != value {
				return true
			}
		}
		return false
	}
	matching := slices.DeleteFunc(slices.Clone(candidates), lacksLabel)
	return preferSameFile(matching, service.At(), placeOf)
}

func (z zone) resolve(from *workload.Workload, host string) workload.Resolution {
	names := parseDNSName(host, from.Scope)
	for _, name := range names {
		if peer, found := z.lookUp(from, name); found {
			return peer
		}
	}
	for _, name := range names {
		if peer := z.explainMisspelling(from, name); peer.Mistake != "" {
			return peer
		}
	}
	return workload.Resolution{}
}

func (z zone) lookUp(from *workload.Workload, name dnsName) (peer workload.Resolution, found bool) {
	service := z.find("Service", name.namespace, name.service, from.At)
	governed := preferSameFile(z.governed.get(name.namespace, name.service), from.At, placeOf)
	switch {
	case service == nil:
		// The Service is in a file that was not given.
		peer.Workloads = governed
	case len(z.selected[service]) == 0 && len(governed) > 0 && service.Get("spec", "selector").IsMap():
		peer.Mistake = fmt.Sprintf("%v selects none of the pods of %s", service, governed[0].Subject)
		peer.Fix = "Make the Service's selector match the pods' labels."
		return peer, true
	default:
		peer.Workloads = z.selected[service]
		peer.ReadyOnly = readyOnly(service)
		peer.Direct = service.Get("spec", "clusterIP").String() == "None"
	}

	if name.pod != "" && !machine.HasPlaceholder(name.pod) && len(peer.Workloads) > 0 {
		return z.resolvePod(peer, name), true
	}
	return peer, service != nil || len(governed) > 0
}

// readyOnly names a Service that lists only ready pods. It is zero for one that lists all.
func readyOnly(service *object) workload.Text {
	publish := service.Get("spec", "publishNotReadyAddresses")
	if publish.IsTrue() {
		return workload.Text{}
	}
	at := cmp.Or(publish.At(), service.Get("spec", "clusterIP").At(), service.At())
	return workload.Text{Value: service.String(), At: at}
}

// resolvePod narrows a Service's answer to the pod of that name.
func (z zone) resolvePod(peer workload.Resolution, name dnsName) workload.Resolution {
	const fix = "Name a pod that will exist, or join through the Service's own name."
	mistake := workload.Resolution{}
	for _, w := range peer.Workloads {
		p := z.pods[w]
		if w.Hostname.Value == name.pod {
			return workload.Resolution{Workloads: []*workload.Workload{w}, Direct: true, ReadyOnly: peer.ReadyOnly}
		}
		if p.kind != "StatefulSet" {
			continue
		}

		ordinal, isPod := ordinalOf(name.pod, p.name)
		first, _ := strconv.Atoi(p.Get("spec", "ordinals", "start").String())
		last := first + w.Replicas - 1
		isPastLast := w.Replicas > 0 && ordinal > last
		switch {
		case !isPod:
			if mistake.Mistake == "" {
				mistake.Mistake = fmt.Sprintf("the pods of %s are called %s-%d and so on", w.Subject, p.name, first)
				mistake.Fix = fix
			}
		case p.governingService() != name.service:
			mistake.Mistake = fmt.Sprintf("the pods of %s get their names under its serviceName, %q",
				w.Subject, p.governingService())
			mistake.Fix = "Make serviceName and the join name agree."
		case ordinal < first || isPastLast:
			mistake.Mistake = fmt.Sprintf("the last pod of %s is %s-%d", w.Subject, p.name, last)
			mistake.Fix = fix
		default:
			return workload.Resolution{Workloads: []*workload.Workload{w}, Direct: true, ReadyOnly: peer.ReadyOnly}
		}
	}

	// The Service may also select a StatefulSet that is not in the input. So the name
	// is a mistake only if it resembles that of a StatefulSet which is.
	meant := statefulSetOf(name.pod)
	selected := z.objectNames(peer.Workloads)
	_, resembles := workload.NearestName(meant, selected)
	if !resembles && !slices.Contains(selected, meant) {
		return workload.Resolution{}
	}
	return mistake
}

func (z zone) objectNames(workloads []*workload.Workload) (names []string) {
	for _, w := range workloads {
		names = append(names, z.pods[w].name)
	}
	return names
}

// explainMisspelling explains a name that does not resolve, if it is close to one that would.
func (z zone) explainMisspelling(from *workload.Workload, name dnsName) workload.Resolution {
	set := z.find("StatefulSet", name.namespace, statefulSetOf(name.service), from.At)
	if set != nil && name.pod == "" && strings.HasPrefix(name.service, set.name+"-") {
		return workload.Resolution{
			Mistake: "a pod's name resolves only with its Service's name after it",
			Fix:     fmt.Sprintf("Write %s.%s.", name.service, set.Get("spec", "serviceName").String()),
		}
	}

	if near, found := workload.NearestName(name.service, z.serviceNames.get(name.namespace, "")); found {
		return workload.Resolution{
			Mistake: fmt.Sprintf("the input has no Service %q", name.service),
			Fix:     fmt.Sprintf("Did you mean %q?", near),
		}
	}

	_, resemblesOwn := workload.NearestName(name.namespace, []string{from.Scope})
	if resemblesOwn && slices.Contains(z.serviceNames.get(from.Scope, ""), name.service) {
		return workload.Resolution{
			Mistake: fmt.Sprintf("the input has no such Service in the namespace %q", name.namespace),
			Fix:     fmt.Sprintf("Did you mean %q?", from.Scope),
		}
	}
	return workload.Resolution{}
}
