package kube

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// dnsName is [POD.]SERVICE[.NAMESPACE[.svc[.DOMAIN]]].
type dnsName struct{ pod, service, namespace string }

// parseDNSName returns what a name may stand for, from a pod in the namespace own.
func parseDNSName(host, own string) []dnsName {
	if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	labels := splitLabels(host)
	svc := slices.Index(labels, "svc")
	if svc >= 0 {
		labels = labels[:svc]
	}

	var names []dnsName
	switch len(labels) {
	case 1:
		names = []dnsName{{service: labels[0], namespace: own}}
	case 2:
		if svc < 0 {
			names = []dnsName{{pod: labels[0], service: labels[1], namespace: own}}
		}
		names = append(names, dnsName{service: labels[0], namespace: labels[1]})
	case 3:
		names = []dnsName{{pod: labels[0], service: labels[1], namespace: labels[2]}}
	}

	// A namespace that only the cluster knows is taken to be the pod's own.
	for i, name := range names {
		if machine.HasPlaceholder(name.namespace) {
			names[i].namespace = own
		}
	}
	return slices.DeleteFunc(names, func(name dnsName) bool { return machine.HasPlaceholder(name.service) })
}

func splitLabels(host string) []string {
	var labels []string
	for rest := strings.TrimSuffix(host, "."); rest != ""; {
		var label string
		label, rest = cutLabel(rest)
		labels = append(labels, label)
	}
	return labels
}

// cutLabel cuts host at its first dot outside a placeholder, which may hold dots of its own.
func cutLabel(host string) (label, rest string) {
	brackets := []rune(machine.Placeholder(""))
	inPlaceholder := false
	for i, r := range host {
		switch {
		case r == '.' && !inPlaceholder:
			return host[:i], host[i+1:]
		case r == brackets[0]:
			inPlaceholder = true
		case r == brackets[1]:
			inPlaceholder = false
		}
	}
	return host, ""
}

// statefulSetOf returns the StatefulSet that a pod's name implies.
func statefulSetOf(pod string) string {
	return strings.TrimSuffix(strings.TrimRight(pod, "0123456789"), "-")
}

func ordinalOf(pod, set string) (int, bool) {
	suffix, found := strings.CutPrefix(pod, set+"-")
	ordinal, err := strconv.Atoi(suffix)
	return ordinal, found && err == nil
}
