package kube

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
)

// pod is the object behind a workload, and its pod template.
type pod struct {
	*object
	template yamltree.Node
}

func (p pod) spec(path ...string) yamltree.Node { return p.template.Get("spec").Get(path...) }

func (p pod) containers() []yamltree.Node {
	return slices.Concat(p.spec("initContainers").Items(), p.spec("containers").Items())
}

// podOf finds an object's pod template. It goes by shape and not by kind, so that custom resources count too.
func podOf(o *object) (pod, bool) {
	templates := []yamltree.Node{
		o.Node,
		o.Get("spec", "template"),
		o.Get("spec", "jobTemplate", "spec", "template"),
		o.Get("template"),
	}
	for _, template := range templates {
		if template.Get("spec", "containers").IsList() {
			return pod{object: o, template: template}, true
		}
	}
	return pod{}, false
}

// addWorkload adds an object to the Set, if it runs pods.
func (r *reader) addWorkload(o *object) {
	p, found := podOf(o)
	if !found || r.hasControllerInInput(o) {
		return
	}

	w := &workload.Workload{
		Subject:      o.String(),
		At:           cmp.Or(o.Get("metadata", "name").At(), o.At()),
		Scope:        o.namespace,
		Exposed:      p.spec("hostNetwork").IsTrue(),
		RollsOnReady: rollsOnReady(o),
		Ignored:      p.ignored(),
		Grace:        p.grace(),
	}
	w.Replicas, w.ReplicasAt = replicas(o)
	// A pod that has an owner is one of an unknown number.
	if o.kind == "Pod" && len(o.Get("metadata", "ownerReferences").Items()) > 0 {
		w.Replicas = workload.UnknownReplicas
	}
	if o.kind == "StatefulSet" {
		policy := o.Get("spec", "podManagementPolicy")
		w.Ordered = policy.String() != "Parallel"
		w.OrderedAt = cmp.Or(policy.At(), w.At)
	} else if !p.spec("hostNetwork").IsTrue() {
		w.Hostname = p.spec("hostname").Text()
	}

	for _, node := range p.containers() {
		// Without an image it is a patch, and says only part of what runs.
		if node.Get("image").Exists() {
			w.Containers = append(w.Containers, r.container(p, node))
		}
	}
	r.pods[w] = p
	r.Workloads = append(r.Workloads, w)
}

// hasControllerInInput reports whether another object of the input stands for o.
// A dump of a cluster holds both a workload and its pods, which must not count twice.
func (r *reader) hasControllerInInput(o *object) bool {
	for _, owner := range o.Get("metadata", "ownerReferences").Items() {
		kind := owner.Get("kind").String()
		if isController(kind) && r.find(kind, o.namespace, owner.Get("name").String(), o.At()) != nil {
			return true
		}
	}
	return false
}

// ignored returns the codes and checks that the annotations of the object and of its template name.
func (p pod) ignored() []string {
	var names []string
	for _, node := range []yamltree.Node{p.Node, p.template} {
		list := node.Get("metadata", "annotations", "consul-init/ignore").String()
		names = append(names, strings.Fields(strings.ReplaceAll(list, ",", " "))...)
	}
	return names
}

func (p pod) grace() time.Duration {
	grace, _ := time.ParseDuration(p.spec("terminationGracePeriodSeconds").String() + "s")
	return grace
}

func isController(kind string) bool {
	return slices.Contains([]string{"StatefulSet", "DaemonSet", "Deployment", "ReplicaSet", "CronJob", "Job"}, kind)
}

func replicas(o *object) (int, workload.Place) {
	node := o.Get("spec", "replicas")
	if o.kind == "Job" {
		node = o.Get("spec", "parallelism")
	}
	if o.kind == "DaemonSet" {
		return workload.OnEveryNode, workload.Place{}
	}
	return workload.ParseReplicas(node.String()), node.At()
}

func rollsOnReady(o *object) bool {
	strategy := cmp.Or(
		o.Get("spec", "updateStrategy", "type").String(),
		o.Get("spec", "strategy", "type").String(),
		"RollingUpdate",
	)
	canRoll := slices.Contains([]string{"StatefulSet", "Deployment", "DaemonSet"}, o.kind)
	minReadySeconds := cmp.Or(o.Get("spec", "minReadySeconds").String(), "0")
	return canRoll && strategy == "RollingUpdate" && minReadySeconds == "0"
}
