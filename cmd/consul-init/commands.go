package main

import (
	"os"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
)

const description = `Makes a Consul agent start right the first time. Put it in front of the command that you already run:

    consul-init run -- consul agent -server -bootstrap-expect=3 -retry-join=consul-server -data-dir=/consul/data

Every flag also has a variable: --min-peers is CONSUL_INIT_MIN_PEERS.`

type cli struct {
	LogLevel string `default:"info" placeholder:"LEVEL" help:"trace, debug, info (the default), warn or error."`
	LogJSON  bool   `name:"log-json" help:"Log as JSON."`
}

type runner interface {
	Run(*invocation) error
}

type command struct {
	name   string
	runner runner
	// takesRest is set if a command line may follow `--`.
	takesRest bool
	help      string
}

func commands() []command {
	return []command{
		{
			name: "run", runner: &runCommand{}, takesRest: true,
			help: "Check, wait for peers, write the config and exec the agent: run [flags] -- consul agent ARGS",
		},
		{
			name: "prepare", runner: &prepareCommand{}, takesRest: true,
			help: "The same without the exec, for an initContainer: prepare [flags] -- consul agent ARGS",
		},
		{
			name: "check", runner: &checkCommand{}, takesRest: true,
			help: "Dry run, which writes nothing: check [flags] -- consul agent ARGS",
		},
		{
			name: "lint", runner: &lintCommand{},
			help: "Check every Consul agent in Kubernetes manifests or a Compose file: lint [flags] FILE...",
		},
		{
			name: "doctor", runner: &doctorCommand{}, takesRest: true,
			help: "Say why a running cluster is unwell; it only reads: doctor [flags] [-- consul agent ARGS]",
		},
		{
			name: "watch", runner: &watchCommand{}, takesRest: true,
			help: "Stay beside an agent: log faults, serve metrics, and rejoin it if it is stranded: " +
				"watch [flags] [-- consul agent ARGS]",
		},
		{
			name: "entrypoint", runner: &entrypointCommand{}, takesRest: true,
			help: "The official image's entrypoint, with run in front of any agent: entrypoint ARGS",
		},
		{
			name: "install", runner: &installCommand{},
			help: "Copy this binary into a directory, such as a shared volume.",
		},
		{
			name: "wait", runner: &waitCommand{}, takesRest: true,
			help: "Block until the cluster has a leader, then exit or exec: wait [flags] [-- COMMAND]",
		},
		{
			name: "probe", runner: &probeCommand{},
			help: "Readiness: exit 0 if the local agent knows a leader, else 1.",
		},
		{
			name: "leave", runner: &leaveCommand{},
			help: "Make the local agent leave gracefully, within a time limit.",
		},
		{
			name: "completion", runner: &completionCommand{},
			help: "Print the shell code that completes commands and flags.",
		},
		{
			name: "man", runner: &manCommand{},
			help: "Print the manual page, as roff.",
		},
		{
			name: "version", runner: &versionCommand{},
			help: "Print the version and commit.",
		},
	}
}

func (c *cli) parser(commands []command) (*kong.Kong, error) {
	options := append(mappers(),
		kong.Name("consul-init"),
		kong.Description(description),
		kong.Resolvers(kong.ResolverFunc(fromEnvironment)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
	for _, command := range commands {
		options = append(options, kong.DynamicCommand(command.name, command.help, "", command.runner))
	}
	return kong.New(c, options...)
}

// parse fills c and the chosen command with their flags. rest is what follows `--`.
func (c *cli) parse(own, rest []string) (command, error) {
	if slices.Equal(own, []string{"--version"}) {
		own = []string{"version"}
	}
	candidates := commandsFor(own)
	parser, err := c.parser(candidates)
	if err != nil {
		return command{}, err
	}
	if len(own) == 0 {
		return command{}, noCommand(parser)
	}
	parsed, err := parser.Parse(own)
	if err != nil {
		return command{}, usageError(err, own)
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

// commandsFor returns only the command that own starts with, if it starts with one.
// Building every command's grammar would be a quarter of a probe's CPU time.
func commandsFor(own []string) []command {
	all := commands()
	if len(own) == 0 {
		return all
	}
	if own[0] == followUpName {
		return []command{{name: followUpName, runner: &followUpCommand{}}}
	}
	if named, found := commandNamed(all, own[0]); found {
		return []command{named}
	}
	return all
}

func commandNamed(commands []command, name string) (command, bool) {
	for _, c := range commands {
		if c.name == name {
			return c, true
		}
	}
	return command{}, false
}

// noCommand prints the commands, and returns the failure that refers to them.
func noCommand(parser *kong.Kong) error {
	if usage, err := kong.Trace(parser, nil); err == nil {
		parser.Stdout = os.Stderr
		_ = usage.PrintUsage(false)
	}
	return exit.Errorf(exit.Usage, "Start with one of those above, such as: consul-init check -- consul agent ARGS.", "there is no command")
}
