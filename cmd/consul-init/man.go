package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

type manCommand struct{}

// Run prints roff, from the definitions that --help shows.
func (c *manCommand) Run(*invocation) error {
	k, err := new(cli).parser(commands())
	if err != nil {
		return err
	}
	var page strings.Builder
	page.WriteString(`.TH CONSUL-INIT 1 "" consul-init
.nh
.ad l
.SH NAME
consul-init \- make a Consul agent start right
.SH SYNOPSIS
.B consul\-init
COMMAND [flags] [\-\- ARGS]
.SH DESCRIPTION
`)
	fmt.Fprintf(&page, "%s\n.SH OPTIONS\n", roff(k.Model.Help))
	writeFlags(&page, k.Model.Node)
	page.WriteString(".SH COMMANDS\n")
	for _, command := range k.Model.Children {
		fmt.Fprintf(&page, ".SS %s\n%s\n", command.Name, roff(command.Help))
		for _, argument := range command.Positional {
			fmt.Fprintf(&page, ".TP\n.I %s\n%s\n", roff(argument.Summary()), roff(argument.Help))
		}
		writeFlags(&page, command)
	}
	_, err = fmt.Print(page.String())
	return err
}

func writeFlags(page *strings.Builder, command *kong.Node) {
	for _, flag := range command.Flags {
		if !flag.Hidden {
			fmt.Fprintf(page, ".TP\n.B %s\n%s\n", roff(flag.String()), roff(flag.Help))
		}
	}
}

// roff keeps text from being read as markup, and a flag's dashes from becoming hyphens.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "\n.", "\n\\&.").Replace(text)
}
