package agentconfig

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Load reads the arguments after `consul agent` and the files that they name.
// It skips a -config-file for which isGenerated is true. Faults are collected in
// the Config, which holds whatever could be read.
//
// Consul's order is: list flags, files, scalar flags, -hcl. Later scalars
// override, and lists concatenate.
func Load(args []string, isGenerated func(path string) bool) *Config {
	c := defaults()
	bindings := c.bindings()
	var flags Flags
	flags, c.ArgumentProblems = ParseFlags(args)

	c.applyFlags(flags, bindings, true)
	finder := fileFinder{config: c, format: c.configFormat(flags)}
	for _, flag := range flags {
		if (flag.Name == "config-dir" || flag.Name == "config-file") && !isGenerated(flag.Value) {
			finder.add(flag)
		}
	}
	for doc := range finder.read {
		c.Files++
		c.FileProblems = append(c.FileProblems, doc.apply(bindings)...)
	}
	c.applyFlags(flags, bindings, false)
	for _, flag := range flags {
		if flag.Name == "hcl" {
			doc := document{source: "-hcl", format: "hcl", data: []byte(flag.Value)}
			c.FileProblems = append(c.FileProblems, doc.apply(bindings)...)
		}
	}

	if c.NodeName.V == "" {
		c.NodeName.V, _ = os.Hostname()
	}
	c.NodeName.V = strings.TrimSpace(c.NodeName.V)
	c.Datacenter.V = strings.ToLower(c.Datacenter.V)
	return c
}

// Validate returns the faults of one config that is not yet a file. An empty
// format means JSON.
func Validate(source, format string, data []byte) []Problem {
	return document{source: source, format: format, data: data}.apply(defaults().bindings())
}

func (c *Config) applyFlags(flags Flags, bindings []binding, lists bool) {
	for _, flag := range flags {
		i := slices.IndexFunc(bindings, func(b binding) bool { return b.flag == flag.Name })
		if i < 0 {
			continue
		}
		if _, isList := bindings[i].setting.(*List); isList != lists {
			continue
		}
		source := "-" + flag.Name
		if err := bindings[i].setting.fromFlag(flag.Value, source); err != nil {
			c.ArgumentProblems = append(c.ArgumentProblems, Problem{
				Cause:  fmt.Sprintf("%s cannot be %q", source, Show(flag.Value)),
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
			Cause: fmt.Sprintf("-config-format cannot be %q", Show(format)), Fix: "It must be json or hcl.", Source: "-config-format",
		})
		return ""
	}
	return format
}
