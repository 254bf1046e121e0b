package agentconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Load reads the arguments after `consul agent` and the files that they name.
// It skips a -config-file for which isGenerated is true. Faults are collected in
// the Config, which holds whatever could be read.
//
// Consul's order is: list flags, files, scalar flags, -hcl. Later scalars
// override, and lists concatenate.
func Load(m machine.Machine, args []string, isGenerated func(path string) bool) *Config {
	c := defaults()
	bindings := c.bindings()
	var flags Flags
	flags, c.ArgumentProblems = ParseFlags(args)
	if flags.AskForDev() {
		c.Bind.V = "127.0.0.1"
	}

	for _, flag := range flags {
		if flag.Name == "" {
			c.Unread = append(c.Unread, Value[string]{V: flag.Value, Source: "the command line"})
		}
	}

	c.flags, c.Misspelt, c.Dated = flags, misspeltFlags(flags), datedFlags(flags)
	c.noteFlagVariables(flags)
	c.applyFlags(flags, bindings, true)
	finder := fileFinder{from: m.Files, config: c, format: c.configFormat(flags)}
	for _, flag := range flags {
		if (flag.Name == "config-dir" || flag.Name == "config-file") && (isGenerated == nil || !isGenerated(flag.Value)) {
			finder.add(flag)
		}
	}
	for doc := range finder.read {
		c.Files++
		c.take(doc, bindings)
	}
	c.applyFlags(flags, bindings, false)
	for _, flag := range flags {
		if flag.Name == "hcl" {
			c.take(document{source: "-hcl", format: "hcl", data: []byte(flag.Value)}, bindings)
		}
	}

	c.files = finder.files
	c.dropOverriddenVariables(bindings)

	if c.Server.V && !c.GRPCTLS.Port.IsSet() {
		c.GRPCTLS.Port.V = 8503
	}
	if c.NodeName.V == "" {
		var err error
		if c.NodeName.V, err = m.Hostname(); err != nil {
			c.NodeName.V, c.NodeName.Unknown = machine.Placeholder("its host name"), true
		}
	}
	c.NodeName.V = strings.TrimSpace(c.NodeName.V)
	c.Datacenter.V = strings.ToLower(c.Datacenter.V)
	return c
}

// take does not blame a text for the gaps that a placeholder leaves in it.
func (c *Config) take(doc document, bindings []binding) {
	root, problems := doc.apply(bindings)
	c.Misspelt = append(c.Misspelt, misspeltKeys("", root, doc.source)...)
	c.Dated = append(c.Dated, datedKeys(root, doc.source)...)
	eachText("", root, func(key, text string) {
		c.WatchesEvents = c.WatchesEvents || key == "watches.type" && text == "event"
		switch top, _, _ := strings.Cut(strings.Replace(key, "s.", ".", 1), "."); {
		case key == "watches.type":
			c.Watch = doc.source
		case (top == "check" || top == "service") && (strings.HasSuffix(key, "check.args") || strings.HasSuffix(key, "checks.args")):
			c.ScriptCheck = doc.source
		}
		c.noteVariable(Variable{Setting: key, Key: key, Source: doc.source}, text)
	})
	if len(problems) > 0 && machine.HasPlaceholder(string(doc.data)) {
		c.Unread = append(c.Unread, Value[string]{V: doc.source, Source: doc.source})
		return
	}
	c.FileProblems = append(c.FileProblems, problems...)
}

// Validate returns the faults of one config that is not yet a file. An empty
// format means JSON.
func Validate(source, format string, data []byte) []Problem {
	_, problems := document{source: source, format: format, data: data}.apply(defaults().bindings())
	return problems
}

func (c *Config) applyFlags(flags Flags, bindings []binding, lists bool) {
	for _, flag := range flags {
		i := slices.IndexFunc(bindings, func(b binding) bool { return b.flag == flag.Name })
		if i < 0 || flag.Name == "" {
			continue
		}
		if _, isList := bindings[i].setting.(*List); isList != lists {
			continue
		}
		source := "-" + flag.Name
		if err := bindings[i].setting.fromFlag(flag.Value, source); err != nil {
			c.ArgumentProblems = append(c.ArgumentProblems, Problem{
				Cause:  fmt.Sprintf("%s cannot be %q", source, secret.Show(flag.Value)),
				Fix:    fmt.Sprintf("It must be %v.", err),
				Source: source,
			})
		}
	}
}

func (c *Config) configFormat(flags Flags) string {
	format := flags.Last("config-format")
	if format != "" && format != "json" && format != "hcl" {
		c.ArgumentProblems = append(c.ArgumentProblems, Problem{
			Cause: fmt.Sprintf("-config-format cannot be %q", secret.Show(format)), Fix: "It must be json or hcl.", Source: "-config-format",
		})
		return ""
	}
	return format
}
