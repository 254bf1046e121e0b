package main

import (
	"fmt"
	"strings"
)

type manCommand struct{}

const manHeader = `.TH CONSUL-INIT 1 "" consul-init
.nh
.ad l
.SH NAME
consul-init \- make a Consul agent start right
.SH SYNOPSIS
.B consul\-init
COMMAND [flags] [\-\- ARGS]
`

// Run prints roff, from the definitions that the help shows.
func (c *manCommand) Run(*invocation) error {
	all := commands()
	parser, err := new(cli).parser(all)
	if err != nil {
		return err
	}

	var page strings.Builder
	page.WriteString(manHeader)
	fmt.Fprintf(&page, ".SH DESCRIPTION\n%s\n", roff(introduction))
	writeManExamples(&page, []string{firstExample})
	fmt.Fprintf(&page, ".PP\n%s\n.SH OPTIONS\n", roff(aboutVariables))
	writeManEntries(&page, flagEntries(parser.Model.Node, parser.Model.Flags, logGroup))

	page.WriteString(".SH COMMANDS\n")
	for _, node := range parser.Model.Children {
		command, _ := commandNamed(all, node.Name)
		fmt.Fprintf(&page, ".SS %s\n.B %s\n.PP\n%s\n", command.name, roff(command.usageLine()), roff(command.description()))
		writeManExamples(&page, command.examples)
		for _, section := range ownSections(node) {
			fmt.Fprintf(&page, ".PP\n%s:\n", roff(section.title))
			writeManEntries(&page, section.entries)
		}
	}
	_, err = fmt.Print(page.String())
	return err
}

func writeManExamples(page *strings.Builder, examples []string) {
	fmt.Fprintf(page, ".PP\n.RS\n.nf\n%s\n.fi\n.RE\n", roff(strings.Join(examples, "\n")))
}

func writeManEntries(page *strings.Builder, entries []helpEntry) {
	for _, entry := range entries {
		fmt.Fprintf(page, ".TP\n.B %s\n%s\n", roff(entry.heading()), roff(entry.text))
	}
}

// roff keeps text from being read as markup, and a flag's dashes from becoming hyphens.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "\n.", "\n\\&.").Replace(text)
}
