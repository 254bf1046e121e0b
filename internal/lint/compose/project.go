package compose

import (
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
		note := finding.Unchecked("the services of %s: it cannot be read from here", name.String())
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
