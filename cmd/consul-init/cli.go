package main

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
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
		{"run", &runCommand{}, true, "Check, wait for peers, write the config and exec the agent: run [flags] -- consul agent ARGS"},
		{"prepare", &prepareCommand{}, true, "The same without the exec, for an initContainer: prepare [flags] -- consul agent ARGS"},
		{"check", &checkCommand{}, true, "Dry run, which writes nothing: check [flags] -- consul agent ARGS"},
		{"lint", &lintCommand{}, false, "Check every Consul agent in Kubernetes manifests or a Compose file: lint [flags] FILE..."},
		{"doctor", &doctorCommand{}, true, "Say why a running cluster is unwell; it only reads: doctor [flags] [-- consul agent ARGS]"},
		{"watch", &watchCommand{}, true, "Stay beside an agent: log faults, serve metrics, and rejoin it if it is stranded: watch [flags] [-- consul agent ARGS]"},
		{"entrypoint", &entrypointCommand{}, true, "The official image's entrypoint, with run in front of any agent: entrypoint ARGS"},
		{"install", &installCommand{}, false, "Copy this binary into a directory, such as a shared volume."},
		{"wait", &waitCommand{}, true, "Block until the cluster has a leader, then exit or exec: wait [flags] [-- COMMAND]"},
		{"probe", &probeCommand{}, false, "Readiness: exit 0 if the local agent knows a leader, else 1."},
		{"leave", &leaveCommand{}, false, "Make the local agent leave gracefully, within a time limit."},
		{"completion", &completionCommand{}, false, "Print the shell code that completes commands and flags."},
		{"man", &manCommand{}, false, "Print the manual page, as roff."},
		{"version", &versionCommand{}, false, "Print the version and commit."},
	}
}

func (c *cli) parser(commands []command) (*kong.Kong, error) {
	options := []kong.Option{
		kong.Name("consul-init"), kong.Description(description),
		kong.Resolvers(kong.ResolverFunc(fromEnvironment)), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	}
	for _, command := range commands {
		options = append(options, kong.DynamicCommand(command.name, command.help, "", command.runner))
	}
	return kong.New(c, options...)
}

func (c *cli) parse(own, rest []string) (command, error) {
	if slices.Equal(own, []string{"--version"}) {
		own = []string{"version"}
	}
	known := commands()
	if len(own) > 0 && own[0] == followUpName {
		known = []command{{name: followUpName, runner: &followUpCommand{}}}
	}
	// Building every command's grammar would be a quarter of a probe's CPU time.
	if i := slices.IndexFunc(known, func(c command) bool { return len(own) > 0 && c.name == own[0] }); i >= 0 {
		known = known[i : i+1]
	}
	parser, err := c.parser(known)
	if err != nil {
		return command{}, err
	}
	if len(own) == 0 {
		if usage, err := kong.Trace(parser, nil); err == nil {
			parser.Stdout = os.Stderr
			_ = usage.PrintUsage(false)
		}
		return command{}, exit.Errorf(exit.Usage, "Start with one of those above, such as: consul-init check -- consul agent ARGS.", "there is no command")
	}
	parsed, err := parser.Parse(own)
	if err != nil {
		return command{}, usageError(err, own)
	}
	chosen := known[slices.IndexFunc(known, func(c command) bool { return c.name == parsed.Selected().Name })]
	switch {
	case c.level() == hclog.NoLevel:
		err = exit.Errorf(exit.Usage, "Give trace, debug, info, warn or error.", "--log-level cannot be %q", secret.Show(c.LogLevel))
	case len(rest) > 0 && !chosen.takesRest:
		err = exit.Errorf(exit.Usage, "Remove it.", "%s takes no command after --", chosen.name)
	}
	return chosen, err
}

func variableOf(flag string) string {
	return agent.VariablePrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// fromEnvironment reads only the chosen command's variables, and takes an empty
// one for unset, as a template leaves it.
func fromEnvironment(_ *kong.Context, path *kong.Path, flag *kong.Flag) (any, error) {
	// A pod's containers may share their variables, and this one is the gate's, which counts in milliseconds.
	if flag.Name == "interval" && path.Command != nil && path.Command.Name == "watch" {
		return nil, nil
	}
	if value := strings.TrimSpace(os.Getenv(variableOf(flag.Name))); value != "" && flag.Name != "help" {
		return value, nil
	}
	return nil, nil
}

func usageError(err error, own []string) error {
	const agentFlags = "The agent's own command and flags go after --. See consul-init --help."
	text := err.Error()
	if before, quoted, found := strings.Cut(text, " but got "); found {
		value, _ := strconv.QuotedPrefix(quoted)
		if value, err := strconv.Unquote(value); err != nil || secret.Show(value) != value {
			text = before + " but got " + secret.Redacted
		}
	}
	flag, _, aboutFlag := strings.Cut(strings.TrimPrefix(text, "--"), ":")
	switch {
	case strings.HasPrefix(text, "unexpected argument"):
		// The argument may be a key, so only kong's suggestion is kept.
		_, suggestion, _ := strings.Cut(text, ", did you mean")
		if suggestion != "" {
			suggestion = "Did you mean" + suggestion + " "
		}
		return exit.Errorf(exit.Usage, suggestion+agentFlags, "there is an argument that consul-init does not take")
	case strings.HasPrefix(text, "unknown flag"):
		name, _, _ := strings.Cut(text, ",")
		if strings.HasPrefix(name, "unknown flag --") {
			name = strings.TrimSuffix(text, "?")
		}
		return exit.Errorf(exit.Usage, agentFlags, "%s", name)
	case aboutFlag && os.Getenv(variableOf(flag)) != "" && !slices.ContainsFunc(own, func(arg string) bool { return strings.HasPrefix(arg, "--"+flag) }):
		return exit.Errorf(exit.Usage, "Correct or unset the variable.", "%s (from %s)", text, variableOf(flag))
	}
	return exit.Errorf(exit.Usage, "See consul-init --help.", "%s", text)
}

func (c *cli) level() hclog.Level {
	// Consul's own spelling of the level.
	if strings.EqualFold(c.LogLevel, "err") {
		return hclog.Error
	}
	if level := hclog.LevelFromString(c.LogLevel); level != hclog.Off {
		return level
	}
	return hclog.NoLevel
}

func (c *cli) logFlags() []string {
	return []string{"--log-level=" + c.LogLevel, "--log-json=" + strconv.FormatBool(c.LogJSON)}
}

func (c *cli) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Name: "consul-init", Level: cmp.Or(c.level(), hclog.Info), JSONFormat: c.LogJSON, Output: secret.Scrubbing(os.Stderr)})
}
