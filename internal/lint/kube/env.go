package kube

import (
	"maps"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
)

func (c containerReader) readEnv() {
	env := &c.out.Env
	env.Vars = map[string]workload.Text{}
	for _, source := range c.node.Get("envFrom").Items() {
		s := c.store("ConfigMap", source.Get("configMapRef"))
		if ref := source.Get("secretRef"); ref.Exists() {
			s = c.store("Secret", ref)
		}
		env.Incomplete = env.Incomplete || s.data == nil
		for _, key := range slices.Sorted(maps.Keys(s.data)) {
			env.Vars[source.Get("prefix").String()+key], _ = c.value(s, key, source.At())
		}
	}

	for _, entry := range c.node.Get("env").Items() {
		if value, set := c.variable(entry); set {
			env.Vars[entry.Get("name").String()] = value
		}
	}
}

func (c containerReader) variable(entry yamltree.Node) (workload.Text, bool) {
	from := entry.Get("valueFrom")
	if ref := from.Get("secretKeyRef"); ref.Exists() {
		return c.value(c.store("Secret", ref), ref.Get("key").String(), ref.Get("key").At())
	}
	if ref := from.Get("configMapKeyRef"); ref.Exists() {
		return c.value(c.store("ConfigMap", ref), ref.Get("key").String(), ref.Get("key").At())
	}
	switch field := from.Get("fieldRef", "fieldPath").String(); {
	case field == "metadata.namespace" && c.pod.namespace != "":
		return workload.Text{Value: c.pod.namespace, At: entry.At()}, true
	case field != "":
		return workload.Unknown(field, entry.At()), true
	case from.Exists():
		return workload.Unknown(entry.Get("name").String(), entry.At()), true
	case !entry.Get("value").Exists():
		return workload.Text{At: entry.At()}, true
	}
	return expand(entry.Get("value").Text(), c.out.Env), true
}

// expand replaces $(NAME) as the kubelet does: $$ is a dollar sign, and a name
// that is not set stays as it is written.
func expand(text workload.Text, env workload.Env) workload.Text {
	if !strings.Contains(text.Value, "$") {
		return text
	}
	var out strings.Builder
	var last workload.Text
	for rest := text.Value; rest != "" && out.Len() <= workload.MaxValue; {
		before, after, found := strings.Cut(rest, "$")
		out.WriteString(before)
		if !found {
			break
		}
		var name, tail string
		closed := false
		if strings.HasPrefix(after, "(") {
			name, tail, closed = strings.Cut(after[1:], ")")
		}
		// No $(NAME) starts here, so this is $$ or a lone dollar sign.
		if !closed {
			out.WriteByte('$')
			rest = strings.TrimPrefix(after, "$")
			continue
		}

		value, set := env.Lookup(name, text.At)
		if !set {
			value = workload.Text{Value: "$(" + name + ")"}
		}
		out.WriteString(value.Value)
		last = value
		rest = tail
	}
	return text.Expanded(out.String(), last)
}
