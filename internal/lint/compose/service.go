package compose

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// service is a service's definitions, each overriding those before it.
type service []yamltree.Node

// all returns what each definition has under a key, for the keys that are merged.
func (s service) all(path ...string) (nodes []yamltree.Node) {
	for _, layer := range s {
		switch node := layer.Get(path...); {
		case node.Tag() == "!reset":
			nodes = nil
		case node.Tag() == "!override":
			nodes = []yamltree.Node{node}
		case node.Exists():
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (s service) last(path ...string) yamltree.Node {
	if nodes := s.all(path...); len(nodes) > 0 {
		return nodes[len(nodes)-1]
	}
	return yamltree.Node{}
}

func (s service) items(key string) (items []yamltree.Node) {
	for _, node := range s.all(key) {
		items = append(items, oneOrMany(node)...)
	}
	return items
}

func (p *project) addWorkload(name string, s service) {
	// With neither it only overrides a file that was not given.
	if !s.last("image").Exists() && !s.last("build").Exists() {
		return
	}
	c := &workload.Container{Name: name, At: s[len(s)-1].At(), WorkingDir: p.text(s.last("working_dir")).Value, Env: p.environment(s)}
	if !s.last("build").Exists() {
		c.Image = p.text(s.last("image"))
	} else {
		c.BuiltWithConsul = p.buildsConsul(s.last("build"))
	}
	c.Entrypoint, c.Args = p.command(c, s.last("entrypoint")), p.command(c, s.last("command"))
	user, _, _ := strings.Cut(p.text(s.last("user")).Value, ":")
	c.Mounts, c.MakesVolumes, c.NonRoot = p.mounts(s), true, !slices.Contains([]string{"", "0", "root"}, user)
	for _, hook := range s.items("pre_stop") {
		c.PreStop = append(c.PreStop, workload.Hook{At: hook.At(), Command: p.command(c, hook.Get("command"))})
	}
	w := &workload.Workload{Subject: "service " + name, At: c.At, Containers: []*workload.Container{c}, Hostname: p.text(s.last("hostname"))}
	w.Replicas, w.ReplicasAt = p.replicas(s)
	w.Network = p.network(name)
	w.Exposed = w.Network.Attachment == workload.HostNetwork ||
		slices.ContainsFunc(w.Network.Published, func(port workload.Port) bool { return port.Covers(8301) })
	for _, profile := range s.items("profiles") {
		w.Profiles = append(w.Profiles, p.text(profile).Value)
	}
	// Swarm spreads such services over hosts, each with volumes and ports of its own.
	if s.last("deploy", "placement").Exists() || s.last("deploy", "mode").Exists() || s.last("deploy", "replicas").Exists() {
		for i := range c.Mounts {
			c.Mounts[i].Storage = ""
		}
		for i := range w.Network.Published {
			w.Network.Published[i].Host = 0
		}
	}
	p.Workloads = append(p.Workloads, w)
}

var installsConsul = regexp.MustCompile(`(?im)^\s*FROM\s+(\S+/)?consul([:@\s]|$)|hashicorp\.com/consul/`)

func (p *project) buildsConsul(build yamltree.Node) bool {
	context := cmp.Or(p.text(build).Value, p.text(build.Get("context")).Value, ".")
	file, _ := readFile(beside(build, path.Join(context, cmp.Or(p.text(build.Get("dockerfile")).Value, "Dockerfile"))))
	return installsConsul.MatchString(file.Value)
}

func (p *project) replicas(s service) (int, workload.Place) {
	node := cmp.Or(s.last("deploy", "replicas"), s.last("scale"))
	if s.last("deploy", "mode").String() == "global" {
		return workload.OnEveryNode, workload.Place{}
	}
	return workload.ParseReplicas(p.text(node).Value), node.At()
}

// command reads a list, or a string that is split at spaces but meets no shell.
func (p *project) command(c *workload.Container, node yamltree.Node) []workload.Text {
	if !node.Exists() {
		return nil
	}
	words := []workload.Text{}
	for _, item := range node.Items() {
		words = append(words, p.text(item))
	}
	text := p.text(node)
	values, err := shellwords.Parse(text.Value)
	if err != nil {
		c.Findings = append(c.Findings, text.At.Mark(finding.Fail(finding.InputInvalid,
			"Close its quotes, or write it as a list.", "Compose cannot split this command into words")))
		values = strings.Fields(text.Value)
	}
	line, rest := 1, text.Value
	for _, value := range values {
		if before, after, found := strings.Cut(rest, value); found && text.Verbatim {
			line, rest = line+strings.Count(before, "\n"), after
		}
		words = append(words, workload.Text{Value: value, At: text.Locate(line, value)})
		line += strings.Count(value, "\n")
	}
	return words
}

func (p *project) environment(s service) workload.Env {
	env := workload.Env{Vars: map[string]workload.Text{}}
	for _, entry := range s.items("env_file") {
		if entry.IsMap() {
			entry = entry.Get("path")
		}
		file, found := readFile(p.hostPath(entry))
		env.Open = env.Open || !found
		maps.Copy(env.Vars, parseDotenv(file, p.vars))
	}
	// A name with no value is passed on from where Compose runs.
	inherit := func(name string, at workload.Place) {
		value, set := p.vars(name)
		if !set {
			value = workload.Unknown(name, at)
		}
		value.At = cmp.Or(value.At, at)
		env.Vars[name] = value
	}
	for _, node := range s.all("environment") {
		for name, value := range node.Entries() {
			if env.Vars[name] = p.text(value); !value.Exists() {
				inherit(name, value.At())
			}
		}
		for _, item := range node.Items() {
			text := item.Text()
			name, value, assigned := strings.Cut(text.Value, "=")
			text.Value = value
			if env.Vars[name] = p.vars.interpolate(text); !assigned {
				inherit(name, item.At())
			}
		}
	}
	return env
}
