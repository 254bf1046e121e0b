package kube

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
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

func isKustomization(document yamltree.Node) bool {
	name := filepath.Base(document.At().File)
	return strings.TrimSuffix(name, filepath.Ext(name)) == "kustomization" ||
		strings.HasPrefix(document.Get("apiVersion").String(), "kustomize.config.k8s.io/")
}

// patchFiles returns the files that hold only parts of objects.
func (r *reader) patchFiles(documents []yamltree.Node) map[string]bool {
	files := map[string]bool{}
	for _, document := range documents {
		if !isKustomization(document) {
			continue
		}
		dir := filepath.Dir(document.At().File)
		patches := slices.Concat(document.Get("patches").Items(), document.Get("patchesStrategicMerge").Items())
		for _, patch := range patches {
			files[filepath.Join(dir, patch.String()+patch.Get("path").String())] = true
		}
		if len(patches) > 0 {
			note := finding.Skip("could not check what Kustomize's patches change")
			note.Hint = "Render them: " + finding.ShellWords("kubectl", "kustomize", dir) + " | consul-init lint -"
			r.Findings = append(r.Findings, patches[0].At().Mark(note))
		}
	}
	return files
}

// find returns the object that from refers to, or nil if the input does not say.
func (r *reader) find(kind, namespace, name string, from workload.Place) *object {
	found := preferSameFile(r.objects.get(namespace, kind+"/"+name), from, (*object).At)
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// index finds things by namespace and key. What has no namespace gets one when
// it is applied, so it may be in any.
type index[T any] map[[2]string][]T

const anyNamespace = "*"

func (x index[T]) add(namespace, key string, value T) {
	for _, k := range [][2]string{{namespace, key}, {anyNamespace, key}} {
		x[k] = append(x[k], value)
	}
}

func (x index[T]) get(namespace, key string) []T {
	if found := x[[2]string{namespace, key}]; found != nil {
		return found
	}
	if namespace == "" {
		return x[[2]string{anyNamespace, key}]
	}
	return x[[2]string{"", key}]
}

// preferSameFile prefers what is in the same file as from, then in the same directory.
// A tree often holds the same objects once for each environment.
func preferSameFile[T any](all []T, from workload.Place, at func(T) workload.Place) []T {
	if len(all) < 2 {
		return all
	}
	for _, part := range []func(string) string{filepath.Clean, filepath.Dir} {
		want := part(from.File)
		near := slices.DeleteFunc(slices.Clone(all), func(v T) bool { return part(at(v).File) != want })
		if len(near) > 0 {
			return near
		}
	}
	return all
}
