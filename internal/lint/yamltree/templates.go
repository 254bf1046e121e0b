package yamltree

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func isTemplateLine(row string) bool {
	return strings.HasPrefix(strings.TrimSpace(row), "{{-") || HasHelmAction(row)
}

// HasHelmAction reports whether text holds a template action that is Helm's,
// and not one of the address templates that Consul expands itself.
func HasHelmAction(text string) bool {
	_, action, found := strings.Cut(text, "{{")
	if !found {
		return false
	}
	for _, mark := range []string{".Values", ".Release", ".Chart", ".Capabilities"} {
		if strings.Contains(action, mark) {
			return true
		}
	}
	action = strings.TrimLeft(action, "- ")
	return strings.HasPrefix(action, `include "`) || strings.HasPrefix(action, `template "`)
}

// Unrendered is the finding for a template that was given in place of its output.
func Unrendered() finding.Finding {
	return finding.Fail(finding.UnrenderedTemplate, "Render it first: helm template RELEASE CHART | consul-init lint -",
		"this is a template that was not rendered")
}

func (f *file) unrendered(line int) *Fault {
	at := workload.Place{File: f.name, Line: line}
	return &Fault{Finding: at.Mark(Unrendered())}
}

// isBareAction recognises {{ x }}, which YAML takes for a map whose key is a map.
func isBareAction(node *yaml.Node) bool {
	isFlowMap := node.Kind == yaml.MappingNode && node.Style == yaml.FlowStyle
	return isFlowMap && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
}
