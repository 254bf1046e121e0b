package kube

import (
	"cmp"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// containerReader collects one container, and what is wrong with its references.
type containerReader struct {
	*reader
	pod  pod
	node yamltree.Node
	out  *workload.Container
}

func (r *reader) container(p pod, node yamltree.Node) *workload.Container {
	out := &workload.Container{
		Name:       node.Get("name").String(),
		At:         node.At(),
		Image:      node.Get("image").Text(),
		WorkingDir: node.Get("workingDir").String(),
	}
	security := func(key string) yamltree.Node {
		return cmp.Or(node.Get("securityContext", key), p.spec("securityContext", key))
	}
	out.NonRoot = cmp.Or(security("runAsUser").String(), "0") != "0" || security("runAsNonRoot").IsTrue()

	c := containerReader{reader: r, pod: p, node: node, out: out}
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
		command := node.Get("exec", "command")
		urlPath := node.Get("httpGet", "path")
		hook := workload.Hook{At: cmp.Or(command.At(), urlPath.At(), node.At()), Path: urlPath.String()}
		for _, word := range command.Items() {
			hook.Command = append(hook.Command, word.Text())
		}
		found = append(found, hook)
	}
	return found
}

func (c containerReader) report(at workload.Place, f finding.Finding) {
	c.out.Findings = append(c.out.Findings, at.Mark(f))
}
