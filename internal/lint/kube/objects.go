package kube

import (
	"path/filepath"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
)

// object is one Kubernetes object of the input.
type object struct {
	yamltree.Node
	kind, namespace, name string
}

func (o *object) String() string {
	if o.namespace == "" {
		return o.kind + " " + o.name
	}
	return o.kind + " " + o.namespace + "/" + o.name
}

// reader builds the Set of one cluster's objects.
type reader struct {
	workload.Set
	hideSecrets bool
	objects     index[*object]
	data        map[*object]map[string]storedValue
	services    []*object
	pods        map[*workload.Workload]pod
}

// IsObject reports whether a document is meant for Kubernetes or Kustomize.
func IsObject(document yamltree.Node) bool {
	return document.Get("kind").Exists() || isKustomization(document)
}

// Read finds the workloads in documents. With hideSecrets, no value of a Secret is known.
func Read(documents []yamltree.Node, hideSecrets bool) workload.Set {
	r := &reader{
		hideSecrets: hideSecrets,
		objects:     index[*object]{},
		data:        map[*object]map[string]storedValue{},
		pods:        map[*workload.Workload]pod{},
	}

	patches := r.patchFiles(documents)
	var all []*object
	for _, document := range documents {
		if !patches[filepath.Clean(document.At().File)] {
			all = appendObjects(all, document)
		}
	}
	for _, o := range all {
		r.objects.add(o.namespace, o.kind+"/"+o.name, o)
		if o.kind == "Service" {
			r.services = append(r.services, o)
		}
	}
	for _, o := range all {
		r.addWorkload(o)
	}
	r.Names = r.names
	return r.Set
}

// appendObjects appends node, or its items if it is a List.
func appendObjects(all []*object, node yamltree.Node) []*object {
	kind := node.Get("kind").String()
	if items := node.Get("items"); strings.HasSuffix(kind, "List") && items.IsList() {
		for _, item := range items.Items() {
			all = appendObjects(all, item)
		}
		return all
	}
	name := node.Get("metadata", "name")
	if !name.Exists() {
		name = node.Get("metadata", "generateName")
	}
	namespace := node.Get("metadata", "namespace").String()
	return append(all, &object{Node: node, kind: kind, namespace: namespace, name: name.String()})
}

// find returns the object that from refers to, or nil if the input does not say.
func (r *reader) find(kind, namespace, name string, from workload.Place) *object {
	found := preferSameFile(r.objects.get(namespace, kind+"/"+name), from, (*object).At)
	if len(found) != 1 {
		return nil
	}
	return found[0]
}
