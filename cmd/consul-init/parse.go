package main

import (
	"errors"
	"os"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// cli has the flags that all commands share.
type cli struct {
	LogLevel string `group:"log" default:"info" placeholder:"LEVEL" help:"trace, debug, info (the default), warn or error."`
	LogJSON  bool   `group:"log" name:"log-json" help:"Log as JSON."`
}

func (c *cli) parser(commands []command) (*kong.Kong, error) {
	options := append(mappers(),
		kong.Name("consul-init"),
		kong.Resolvers(kong.ResolverFunc(fromEnvironment)),
		kong.Help(printHelp),
	)
	for _, command := range commands {
		options = append(options, kong.DynamicCommand(command.name, command.summary, "", command.runner))
	}
	return kong.New(c, options...)
}

// parse fills c and the chosen command with their flags. rest is what follows `--`.
func (c *cli) parse(own, rest []string) (command, error) {
	if len(own) == 0 {
		_, _ = os.Stderr.WriteString(overview() + "\n")
		return command{}, exit.Errorf(exit.Usage,
			"Start with one of those above, such as: consul-init run -- consul agent ARGS.", "there is no command")
	}
	own = withOurSpelling(own)
	candidates := commandsFor(own)
	parser, err := c.parser(candidates)
	if err != nil {
		return command{}, err
	}
	parsed, err := parser.Parse(own)
	if refusal, is := errors.AsType[*kong.ParseError](err); is {
		return command{}, explainRefusal(refusal, own)
	}
	if err != nil {
		return command{}, err
	}

	chosen, _ := commandNamed(candidates, parsed.Selected().Name)
	switch {
	case c.level() == hclog.NoLevel:
		err = exit.Errorf(exit.Usage, "Give trace, debug, info, warn or error.", "--log-level cannot be %q", secret.Show(c.LogLevel))
	case len(rest) > 0 && !chosen.takesRest:
		err = exit.Errorf(exit.Usage, "Remove it.", "%s takes no command after --", chosen.name)
	}
	return chosen, err
}

// withOurSpelling accepts the ways in which Consul is asked for its help and its version.
func withOurSpelling(own []string) []string {
	if len(own) == 1 && slices.Contains([]string{"--version", "-version", "-v"}, own[0]) {
		return []string{"version"}
	}
	if at := slices.Index(own, "-help"); at >= 0 {
		return slices.Concat(own[:at], []string{"--help"}, own[at+1:])
	}
	return own
}

// commandsFor returns only the command that own starts with, if it starts with one.
// Building every command's grammar would be a quarter of a probe's CPU time.
func commandsFor(own []string) []command {
	if own[0] == followUpName {
		return []command{{name: followUpName, runner: &followUpCommand{}}}
	}
	all := commands()
	if named, found := commandNamed(all, own[0]); found {
		return []command{named}
	}
	return all
}
