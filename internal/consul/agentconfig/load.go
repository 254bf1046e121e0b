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
	c.readArguments(args)

	listBindings, scalarBindings := splitByKind(bindings)
	c.applyFlags(listBindings)
	c.applyFiles(m.Files, bindings, isGenerated)
	c.applyFlags(scalarBindings)
	for _, flag := range c.flags {
		if flag.Name == "hcl" {
			c.applyDocument(hclFragment(flag), bindings)
		}
	}

	c.dropOverriddenVariables(bindings)
	c.finish(m)
	return c
}

// readArguments parses the flags, and notes what is wrong or unknown about them.
func (c *Config) readArguments(args []string) {
	c.flags, c.ArgumentProblems = ParseFlags(args)
	if c.flags.AskForDev() {
		c.Bind.V = "127.0.0.1" // -dev changes the default
	}

	for _, flag := range c.flags {
		if flag.Name == "" {
			c.Unread = append(c.Unread, Value[string]{V: flag.Value, Source: "the command line"})
		}
	}
	c.Misspelt = misspeltFlags(c.flags)
	c.Versioned = versionedFlags(c.flags)
	c.noteFlagVariables(c.flags)
}

func splitByKind(bindings []binding) (lists, scalars []binding) {
	for _, b := range bindings {
		if _, isList := b.setting.(*List); isList {
			lists = append(lists, b)
		} else {
			scalars = append(scalars, b)
		}
	}
	return lists, scalars
}

// applyFiles merges the files that -config-dir and -config-file name.
func (c *Config) applyFiles(files machine.Files, bindings []binding, isGenerated func(path string) bool) {
	finder := fileFinder{from: files, config: c, format: c.configFormat()}
	for _, flag := range c.flags {
		if flag.Name != "config-dir" && flag.Name != "config-file" {
			continue
		}
		if isGenerated == nil || !isGenerated(flag.Value) {
			finder.add(flag)
		}
	}
	c.files = finder.files

	for doc := range finder.read {
		c.Files++
		c.applyDocument(doc, bindings)
	}
}

// applyDocument merges one file or -hcl fragment, and notes what is wrong with it.
func (c *Config) applyDocument(doc document, bindings []binding) {
	root, problems := doc.apply(bindings)
	c.Misspelt = append(c.Misspelt, misspeltKeys("", root, doc.source)...)
	c.Versioned = append(c.Versioned, versionedKeys(root, doc.source)...)
	c.noteDefinitions(root, doc.source)
	eachText("", root, func(key, text string) {
		switch {
		case key == "watches.type":
			c.Watch = doc.source
		case key == "experiments" && text == "resource-apis":
			c.ResourceAPIs = true
		case isScriptCheckKey(key):
			c.ScriptCheck = doc.source
		}
		c.noteVariable(Variable{Setting: key, Key: key, Source: doc.source}, text)
	})

	// The text may be valid once its placeholder is filled in, so it counts as unread and not as faulty.
	if len(problems) > 0 && machine.HasPlaceholder(string(doc.data)) {
		c.Unread = append(c.Unread, Value[string]{V: doc.source, Source: doc.source})
		return
	}
	c.FileProblems = append(c.FileProblems, problems...)
}

// isScriptCheckKey is true for the args of a check, whether it stands alone or in a service.
func isScriptCheckKey(key string) bool {
	top, _, _ := strings.Cut(key, ".")
	switch top {
	case "check", "checks", "service", "services":
		return strings.HasSuffix(key, "check.args") || strings.HasSuffix(key, "checks.args")
	}
	return false
}

// finish fills in the defaults that depend on other settings or on the host, and normalises names as Consul does.
func (c *Config) finish(m machine.Machine) {
	if c.Server.V && !c.GRPCTLS.Port.IsSet() {
		c.GRPCTLS.Port.V = 8503
	}
	if c.NodeName.V == "" {
		hostname, err := m.Hostname()
		if err != nil {
			hostname = machine.Placeholder("its host name")
			c.NodeName.Unknown = true
		}
		c.NodeName.V = hostname
	}
	c.NodeName.V = strings.TrimSpace(c.NodeName.V)
	c.Datacenter.V = strings.ToLower(c.Datacenter.V)
}

// Validate returns the faults of one config that is not yet a file. An empty
// format means JSON.
func Validate(source, format string, data []byte) []Problem {
	doc := document{source: source, format: format, data: data}
	_, problems := doc.apply(defaults().bindings())
	return problems
}

// applyFlags merges the flags that have one of the bindings.
func (c *Config) applyFlags(bindings []binding) {
	for _, flag := range c.flags {
		i := slices.IndexFunc(bindings, func(b binding) bool { return b.flag == flag.Name })
		if i < 0 || flag.Name == "" {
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

// configFormat returns the value of -config-format. One that Consul refuses is noted as a problem, and left out.
func (c *Config) configFormat() string {
	format := c.flags.Last("config-format")
	if format != "" && format != "json" && format != "hcl" {
		c.ArgumentProblems = append(c.ArgumentProblems, Problem{
			Cause:  fmt.Sprintf("-config-format cannot be %q", secret.Show(format)),
			Fix:    "It must be json or hcl.",
			Source: "-config-format",
		})
		return ""
	}
	return format
}
