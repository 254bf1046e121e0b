package kube

import (
	"encoding/base64"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// storedValue is one value of a ConfigMap or a Secret.
type storedValue struct {
	text      workload.Text
	notBase64 bool
}

// store is a ConfigMap or a Secret as a container refers to it.
type store struct {
	kind, name string
	optional   bool
	// data is nil if the input does not hold it.
	data map[string]storedValue
}

// store looks up the ConfigMap or Secret that ref names. Each is decoded only once.
func (c containerReader) store(kind string, ref yamltree.Node) store {
	s := store{
		kind:     kind,
		name:     ref.Get("name").String() + ref.Get("secretName").String(), // a reference has one or the other
		optional: ref.Get("optional").IsTrue(),
	}
	o := c.find(kind, c.pod.namespace, s.name, ref.At())
	if o == nil {
		return s
	}
	if _, done := c.data[o]; !done {
		c.data[o] = c.decode(o)
	}
	s.data = c.data[o]
	return s
}

// decode returns the values of a ConfigMap or a Secret, or nil if the cluster will hold other ones.
func (r *reader) decode(o *object) map[string]storedValue {
	encoded, plain := "binaryData", "data"
	if o.kind == "Secret" {
		encoded, plain = "data", "stringData"
	}
	data := map[string]storedValue{}
	for key, node := range o.Get(encoded).Entries() {
		raw, err := base64.StdEncoding.DecodeString(node.String())
		data[key] = storedValue{text: workload.Text{Value: string(raw), At: node.At()}, notBase64: err != nil}
	}
	for key, node := range o.Get(plain).Entries() {
		data[key] = storedValue{text: node.Text()}
	}
	if o.kind != "Secret" {
		return data
	}

	// A controller fills an empty Secret in, and SOPS decrypts on the way to the cluster.
	if len(data) == 0 || o.Get("sops").Exists() {
		return nil
	}
	r.ReadSecret = true
	if r.hideSecrets {
		for key, d := range data {
			d.text = workload.Unknown("Secret/"+o.name+"/"+key, d.text.At)
			data[key] = d
		}
	}
	return data
}

// value returns the value under key. It returns false if the key is optional and missing.
func (c containerReader) value(s store, key string, at workload.Place) (workload.Text, bool) {
	unknown := workload.Unknown(s.kind+"/"+s.name+"/"+key, at)
	d, found := s.data[key]
	switch {
	case s.data == nil:
		return unknown, true
	case d.notBase64:
		c.report(d.text.At, finding.Fail(finding.InputInvalid, "Encode it, or put it under stringData in a Secret.",
			"%q in %s %s is not base64, so Kubernetes refuses the object", key, s.kind, s.name))
		return unknown, true
	case found:
		return d.text, true
	case s.optional:
		return workload.Text{}, false
	}
	c.report(at, finding.Fail(finding.MissingReference, "Correct the name here, or add it there.",
		"%s %s has no key %q, so the container cannot start", s.kind, s.name, key))
	return unknown, true
}
