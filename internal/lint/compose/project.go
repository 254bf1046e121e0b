package compose

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Limits on what a Compose file pulls in.
const (
	maxFileSize = 1 << 20
	maxExtends  = 20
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

// project builds the Set of one Compose project.
type project struct {
	workload.Set
	hideSecrets bool
	vars        variables
	// parsed holds the files that were pulled in, so that each is read once.
	parsed map[string]yamltree.Node
	// declared holds the top-level configs, secrets and networks, by "KIND/NAME".
	declared map[string]yamltree.Node
	// order holds the names of services, as the files list them.
	order    []string
	services map[string]service
}

// Read returns the workloads of one project. lookupEnv is the environment that
// Compose would run in. With hideSecrets, no value of a secret is known.
func Read(documents []yamltree.Node, lookupEnv func(string) (string, bool), hideSecrets bool) workload.Set {
	p := &project{
		hideSecrets: hideSecrets,
		vars:        projectVariables(relativeToFile(documents[0], ".env"), lookupEnv),
		parsed:      map[string]yamltree.Node{},
		declared:    map[string]yamltree.Node{},
		services:    map[string]service{},
	}
	for _, document := range documents {
		p.add(document)
	}
	for _, name := range p.order {
		p.addWorkload(name, p.services[name])
	}
	p.Names = p.zone().names
	return p.Set
}

// projectVariables returns the variables of the environment, and behind them those of the .env file.
func projectVariables(dotenvPath string, lookupEnv func(string) (string, bool)) variables {
	shell := variables(func(name string) (workload.Text, bool) {
		value, set := lookupEnv(name)
		return workload.Text{Value: value}, set
	})
	file, _ := readFile(dotenvPath) // the file is optional
	return shell.orElse(parseDotenv(file, shell))
}

// add merges a Compose file into the project, after the files that it includes.
func (p *project) add(document yamltree.Node) {
	for _, include := range document.Get("include").Items() {
		for _, name := range append(oneOrMany(include), oneOrMany(include.Get("path"))...) {
			if included, fresh := p.readReferenced(name); fresh {
				p.add(included)
			}
		}
	}
	for _, kind := range []string{"configs", "secrets", "networks"} {
		for name, node := range document.Get(kind).Entries() {
			p.declared[kind+"/"+name] = node
		}
	}
	for name, node := range servicesOf(document).Entries() {
		if p.services[name] == nil {
			p.order = append(p.order, name)
		}
		p.services[name] = append(p.services[name], p.extend(document, node)...)
	}
}

// extend returns a service, after the ones that it extends.
func (p *project) extend(document, node yamltree.Node) service {
	layers := service{node}
	for extends := node.Get("extends"); extends.Exists(); extends = node.Get("extends") {
		if file := extends.Get("file"); file.Exists() {
			document, _ = p.readReferenced(file)
		}
		node = servicesOf(document).Get(extends.String() + extends.Get("service").String())
		if len(layers) > maxExtends {
			fault := finding.Fail(finding.InputInvalid, "Look for a service that extends itself.",
				"services extend each other more than %d deep", maxExtends)
			p.Findings = append(p.Findings, extends.At().Mark(fault))
			break
		}
		layers = append(layers, node)
	}
	slices.Reverse(layers)
	return layers
}

// readReferenced reads a Compose file that another names, and says whether that is the first time.
func (p *project) readReferenced(name yamltree.Node) (yamltree.Node, bool) {
	path := p.hostPath(name)
	if document, seen := p.parsed[path]; seen {
		return document, false
	}
	p.parsed[path] = yamltree.Node{}
	file, found := readFile(path)
	if !found {
		note := finding.Skip("could not check the services of %s: it cannot be read from here", name.String())
		p.Findings = append(p.Findings, name.At().Mark(note))
		return yamltree.Node{}, false
	}

	documents, fault := yamltree.Parse(path, []byte(file.Value))
	if fault != nil {
		p.Findings = append(p.Findings, fault.Finding)
	} else if len(documents) > 0 {
		p.parsed[path] = documents[0]
	}
	return p.parsed[path], true
}

// text returns a scalar with its variables expanded.
func (p *project) text(node yamltree.Node) workload.Text { return p.vars.interpolate(node.Text()) }

func (p *project) hostPath(node yamltree.Node) string {
	return relativeToFile(node, p.text(node).Value)
}

// relativeToFile resolves name against the directory of node's file. It returns "" if name is no known, relative path.
func relativeToFile(node yamltree.Node, name string) string {
	if name == "" || machine.HasPlaceholder(name) {
		return ""
	}
	if strings.ContainsAny(name[:1], `/\~`) || filepath.IsAbs(name) {
		return ""
	}
	return filepath.Join(filepath.Dir(node.At().File), name)
}

func readFile(path string) (workload.Text, bool) {
	data, err := safefile.Read(path, maxFileSize)
	return workload.Text{Value: string(data), At: workload.Place{File: path, Line: 1}, Verbatim: true}, err == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// oneOrMany reads a key that takes a string or a list.
func oneOrMany(node yamltree.Node) []yamltree.Node {
	if node.String() != "" {
		return []yamltree.Node{node}
	}
	return node.Items()
}
