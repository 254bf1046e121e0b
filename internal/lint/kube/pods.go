package kube

import (
	"cmp"
	"slices"
	"strings"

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

// addWorkload goes by shape and not by kind, so that custom resources count too.
func (r *reader) addWorkload(o *object) {
	templates := []yamltree.Node{o.Node, o.Get("spec", "template"), o.Get("spec", "jobTemplate", "spec", "template"), o.Get("template")}
	i := slices.IndexFunc(templates, func(t yamltree.Node) bool { return t.Get("spec", "containers").IsList() })
	if i < 0 {
		return
	}
	p := pod{o, templates[i]}
	w := &workload.Workload{Subject: o.String(), At: cmp.Or(o.Get("metadata", "name").At(), o.At()), Scope: o.namespace}
	w.Replicas, w.ReplicasAt = replicas(o)
	// A dump of a cluster holds each workload's pods too, and each is one of many.
	for _, owner := range o.Get("metadata", "ownerReferences").Items() {
		if kind := owner.Get("kind").String(); r.find(kind, o.namespace, owner.Get("name").String(), o.At()) != nil && isController(kind) {
			return
		}
		if o.kind == "Pod" {
			w.Replicas = workload.UnknownReplicas
		}
	}
	if o.kind == "StatefulSet" {
		policy := o.Get("spec", "podManagementPolicy")
		w.Ordered, w.OrderedAt = policy.String() != "Parallel", cmp.Or(policy.At(), w.At)
	} else if !p.spec("hostNetwork").IsTrue() {
		w.Hostname = p.spec("hostname").Text()
	}
	w.Exposed = p.spec("hostNetwork").IsTrue()
	w.RollsOnReady = rollsOnReady(o)
	for _, node := range []yamltree.Node{o.Node, p.template} {
		w.Excused = append(w.Excused, strings.Fields(strings.ReplaceAll(node.Get("metadata", "annotations", "consul-init/ignore").String(), ",", " "))...)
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
	strategy := cmp.Or(o.Get("spec", "updateStrategy", "type").String(), o.Get("spec", "strategy", "type").String(), "RollingUpdate")
	return slices.Contains([]string{"StatefulSet", "Deployment", "DaemonSet"}, o.kind) &&
		strategy == "RollingUpdate" && cmp.Or(o.Get("spec", "minReadySeconds").String(), "0") == "0"
}

// containerReader collects one container, and what is wrong with its references.
type containerReader struct {
	*reader
	pod  pod
	node yamltree.Node
	out  *workload.Container
}

func (r *reader) container(p pod, node yamltree.Node) *workload.Container {
	out := &workload.Container{
		Name: node.Get("name").String(), At: node.At(), Image: node.Get("image").Text(), WorkingDir: node.Get("workingDir").String(),
	}
	security := func(key string) yamltree.Node {
		return cmp.Or(node.Get("securityContext", key), p.spec("securityContext", key))
	}
	out.NonRoot = cmp.Or(security("runAsUser").String(), "0") != "0" || security("runAsNonRoot").IsTrue()
	c := containerReader{r, p, node, out}
	c.readEnv()
	for _, word := range node.Get("command").Items() {
		out.Entrypoint = append(out.Entrypoint, expand(word.Text(), out.Env))
	}
	for _, word := range node.Get("args").Items() {
		out.Args = append(out.Args, expand(word.Text(), out.Env))
	}
	c.readMounts()
	out.Readiness = hooks(node.Get("readinessProbe"), node.Get("startupProbe"))
	out.PreStop = hooks(node.Get("lifecycle", "preStop"))
	return out
}

func hooks(nodes ...yamltree.Node) (found []workload.Hook) {
	for _, node := range nodes {
		if !node.Exists() {
			continue
		}
		command, path := node.Get("exec", "command"), node.Get("httpGet", "path")
		hook := workload.Hook{At: cmp.Or(command.At(), path.At(), node.At()), Path: path.String()}
		for _, word := range command.Items() {
			hook.Command = append(hook.Command, word.Text())
		}
		found = append(found, hook)
	}
	return found
}
