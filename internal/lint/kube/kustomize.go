package kube

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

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
			note := finding.Unchecked("what Kustomize's patches change")
			note.Hint = "Render them: " + finding.ShellWords("kubectl", "kustomize", dir) + " | consul-init lint -"
			r.Findings = append(r.Findings, patches[0].At().Mark(note))
		}
	}
	return files
}
