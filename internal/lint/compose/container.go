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

func (p *project) container(name string, s service) *workload.Container {
	user, _, _ := strings.Cut(p.text(s.last("user")).Value, ":")
	c := &workload.Container{
		Name:         name,
		At:           s[len(s)-1].At(),
		WorkingDir:   p.text(s.last("working_dir")).Value,
		Env:          p.environment(s),
		Mounts:       p.mounts(s),
		MakesVolumes: true,
		NonRoot:      !slices.Contains([]string{"", "0", "root"}, user),
	}
	if build := s.last("build"); build.Exists() {
		c.BuiltWithConsul = p.buildsConsul(build)
	} else {
		c.Image = p.text(s.last("image"))
	}

	c.Entrypoint = p.command(c, s.last("entrypoint"))
	c.Args = p.command(c, s.last("command"))
	for _, hook := range s.items("pre_stop") {
		c.PreStop = append(c.PreStop, workload.Hook{At: hook.At(), Command: p.command(c, hook.Get("command"))})
	}
	return c
}

var installsConsul = regexp.MustCompile(`(?im)^\s*FROM\s+(\S+/)?consul([:@\s]|$)|hashicorp\.com/consul/`)

func (p *project) buildsConsul(build yamltree.Node) bool {
	dir := cmp.Or(p.text(build).Value, p.text(build.Get("context")).Value, ".")
	dockerfile := cmp.Or(p.text(build.Get("dockerfile")).Value, "Dockerfile")
	file, _ := readFile(relativeToFile(build, path.Join(dir, dockerfile)))
	return installsConsul.MatchString(file.Value)
}

// command reads a list of words, or a string. Compose splits a string as a shell would, but runs no shell.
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

	// Each word gets the line that it is written on.
	line := 1
	rest := text.Value
	for _, value := range values {
		if before, after, found := strings.Cut(rest, value); found && text.Verbatim {
			line += strings.Count(before, "\n")
			rest = after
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
		env.Incomplete = env.Incomplete || !found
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
			env.Vars[name] = p.text(value)
			if !value.Exists() {
				inherit(name, value.At())
			}
		}
		for _, item := range node.Items() {
			text := item.Text()
			name, value, assigned := strings.Cut(text.Value, "=")
			text.Value = value
			env.Vars[name] = p.vars.interpolate(text)
			if !assigned {
				inherit(name, item.At())
			}
		}
	}
	return env
}
