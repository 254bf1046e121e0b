package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const (
	introduction   = "consul-init makes a Consul agent start right the first time. Put it in front of the command that you already run:"
	firstExample   = "consul-init run -- " + exampleAgent
	aboutVariables = "A flag can also be set by the variable that is shown beside it. If both are set, the flag wins."

	helpWidth = 80
)

// The values of a flag's `group` tag. Most flags have none.
const (
	noGroup   = ""
	gateGroup = "gate"
	logGroup  = "log"
)

type helpCommand struct {
	Command string `arg:"" optional:"" help:"The command to explain."`
}

func (c *helpCommand) Run(*invocation) error {
	if c.Command == "" {
		_, err := fmt.Print(overview())
		return err
	}
	named, found := commandNamed(commands(), c.Command)
	if !found {
		return unknownCommand(c.Command)
	}
	parser, err := new(cli).parser([]command{named})
	if err != nil {
		return err
	}
	_, err = fmt.Print(helpFor(named, parser.Model.Children[0]))
	return err
}

// printHelp answers --help.
func printHelp(_ kong.HelpOptions, parsed *kong.Context) error {
	text := overview()
	if node := parsed.Selected(); node != nil {
		if named, found := commandNamed(commands(), node.Name); found {
			text = helpFor(named, node)
		}
	}
	_, err := fmt.Print(text)
	return err
}

// overview lists the commands.
func overview() string {
	var text strings.Builder
	text.WriteString("Usage: consul-init COMMAND [flags] [-- ARGS]\n\n")
	fmt.Fprintf(&text, "%s\n  %s\n\nCommands:\n", wrap(introduction, ""), firstExample)
	for _, c := range commands() {
		fmt.Fprintf(&text, "  %-11s %s\n", c.name, c.summary)
	}
	text.WriteString("\n`consul-init help COMMAND` shows a command's examples, flags and variables.\n")
	return text.String()
}

// helpFor explains one command. node is its grammar.
func helpFor(c command, node *kong.Node) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage: %s\n\n%s\nExamples:\n", c.usageLine(), wrap(c.description(), ""))
	for _, example := range c.examples {
		fmt.Fprintf(&text, "  %s\n", example)
	}

	logging := helpSection{title: "Logging", entries: flagEntries(node, node.Parent.Flags, logGroup)}
	for _, section := range append(ownSections(node), logging) {
		fmt.Fprintf(&text, "\n%s:\n", section.title)
		for _, entry := range section.entries {
			fmt.Fprintf(&text, "  %s\n%s", entry.heading(), wrap(entry.text, "      "))
		}
	}
	return text.String()
}

// helpSection is a list of arguments or flags, in the help and in the man page.
type helpSection struct {
	title   string
	entries []helpEntry
}

type helpEntry struct {
	// variable is empty if there is none.
	name, variable, text string
}

func (e helpEntry) heading() string {
	if e.variable == "" {
		return e.name
	}
	return e.name + "  ($" + e.variable + ")"
}

// ownSections returns a command's arguments and flags, with those that most people need first.
func ownSections(command *kong.Node) []helpSection {
	var arguments []helpEntry
	for _, argument := range command.Positional {
		arguments = append(arguments, helpEntry{name: strings.ToUpper(argument.Name), text: argument.Help})
	}
	usual := helpSection{title: "Flags", entries: flagEntries(command, command.Flags, noGroup)}
	if command.Name == entrypointName {
		usual.title = "Variables"
	}

	sections := []helpSection{
		{title: "Arguments", entries: arguments},
		usual,
		{title: "Tuning the gate, which is the wait for peers", entries: flagEntries(command, command.Flags, gateGroup)},
	}
	return slices.DeleteFunc(sections, func(s helpSection) bool { return len(s.entries) == 0 })
}

// flagEntries describes those of flags that are in a group, as command takes them.
func flagEntries(command *kong.Node, flags []*kong.Flag, group string) []helpEntry {
	var entries []helpEntry
	for _, flag := range flags {
		if flag.Hidden || flag.Tag.Group != group {
			continue
		}
		entry := helpEntry{name: flag.String(), text: flag.Help}
		switch {
		case command.Name == entrypointName && flag.IsBool():
			entry.name = variableOf(flag.Name) + "=true"
		case command.Name == entrypointName:
			entry.name = variableOf(flag.Name) + "=" + flag.FormatPlaceHolder()
		case hasVariable(command, flag):
			entry.variable = variableOf(flag.Name)
		}
		entries = append(entries, entry)
	}
	return entries
}

// wrap breaks text into lines of at most helpWidth, each with the indent and a line break.
func wrap(text, indent string) string {
	var wrapped strings.Builder
	line := indent
	for word := range strings.FieldsSeq(text) {
		switch {
		case line == indent:
			line += word
		case len(line)+1+len(word) > helpWidth:
			wrapped.WriteString(line + "\n")
			line = indent + word
		default:
			line += " " + word
		}
	}
	return wrapped.String() + line + "\n"
}
