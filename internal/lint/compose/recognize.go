package compose

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/yamltree"
)

// IsProject reports whether a document is a Compose file. Consul's own config
// has a "services" key too, but with a list, or with one service's settings.
func IsProject(document yamltree.Node) bool {
	for _, service := range servicesOf(document).Entries() {
		return service.IsMap()
	}
	return document.Get("include").IsList()
}

// HasName reports whether a file is named like a Compose file.
func HasName(file string) bool {
	return strings.Contains(strings.ToLower(filepath.Base(file)), "compose")
}

// servicesOf returns a document's services. Compose's first format has them at the top, under no key.
func servicesOf(document yamltree.Node) yamltree.Node {
	if services := document.Get("services"); services.Exists() || !HasName(document.At().File) {
		return services
	}
	for _, first := range document.Entries() {
		if first.Get("image").Exists() || first.Get("build").Exists() {
			return document
		}
		break
	}
	return yamltree.Node{}
}

// Projects groups documents as `docker compose` does: compose.override.yaml goes
// on top of the compose.yaml beside it, and every other file stands alone.
func Projects(documents []yamltree.Node) (projects [][]yamltree.Node) {
	stem := func(document yamltree.Node) string {
		name := document.At().File
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	byStem := map[string]int{}
	var overrides []yamltree.Node
	for _, document := range documents {
		if strings.HasSuffix(stem(document), ".override") {
			overrides = append(overrides, document)
			continue
		}
		byStem[stem(document)] = len(projects)
		projects = append(projects, []yamltree.Node{document})
	}
	for _, document := range overrides {
		if i, found := byStem[strings.TrimSuffix(stem(document), ".override")]; found {
			projects[i] = append(projects[i], document)
		} else {
			projects = append(projects, []yamltree.Node{document})
		}
	}
	return projects
}

// IsOverlay reports whether a file works only on top of another, which Compose does not find
// by itself. The signs are a service with no image, or one that depends on a service that the file lacks.
func IsOverlay(document yamltree.Node) bool {
	isOverride := strings.Contains(filepath.Base(document.At().File), ".override.")
	if !IsProject(document) || document.Get("include").Exists() || isOverride {
		return false
	}

	services := maps.Collect(servicesOf(document).Entries())
	isMissing := func(name string) bool { return !services[name].Exists() }
	for _, s := range services {
		hasImage := s.Get("image").Exists() || s.Get("build").Exists() || s.Get("extends").Exists()
		if !hasImage || slices.ContainsFunc(dependenciesOf(s), isMissing) {
			return true
		}
	}
	return false
}

// dependenciesOf reads a service's depends_on, which is a map or a list.
func dependenciesOf(service yamltree.Node) []string {
	var names []string
	for name := range service.Get("depends_on").Entries() {
		names = append(names, name)
	}
	for _, item := range service.Get("depends_on").Items() {
		names = append(names, item.String())
	}
	return names
}
