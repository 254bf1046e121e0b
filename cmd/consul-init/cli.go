package main

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/exit"
)

const description = `Makes a Consul agent start right the first time. Put it in front of the command that you already run:

    consul-init run -- consul agent -server -bootstrap-expect=3 -retry-join=consul-server -data-dir=/consul/data

Every flag also has a variable: --min-peers is CONSUL_INIT_MIN_PEERS.`

type cli struct {
	LogLevel string `default:"info" placeholder:"LEVEL" help:"trace, debug, info (the default), warn or error."`
	LogJSON  bool   `name:"log-json" help:"Log as JSON."`

	Run        runCommand        `cmd:"" help:"Check, wait for peers, write the config and exec the agent: run [flags] -- consul agent ARGS"`
	Prepare    prepareCommand    `cmd:"" help:"The same without the exec, for an initContainer: prepare [flags] -- consul agent ARGS"`
	Check      checkCommand      `cmd:"" help:"Dry run, which writes nothing: check [flags] -- consul agent ARGS"`
	Entrypoint entrypointCommand `cmd:"" help:"The official image's entrypoint, with run in front of any agent: entrypoint ARGS"`
	Install    installCommand    `cmd:"" help:"Copy this binary into a directory, such as a shared volume."`
	Wait       waitCommand       `cmd:"" help:"Block until the cluster has a leader, then exit or exec: wait [flags] [-- COMMAND]"`
	Probe      probeCommand      `cmd:"" help:"Readiness: exit 0 if the local agent knows a leader, else 1."`
	Leave      leaveCommand      `cmd:"" help:"Make the local agent leave gracefully, within a time limit."`
	Completion completionCommand `cmd:"" help:"Print the shell code that completes commands and flags."`
	Version    versionCommand    `cmd:"" help:"Print the version and commit."`
}

func (c *cli) parse(own, rest []string) (*kong.Context, error) {
	parser, err := kong.New(c, kong.Name("consul-init"), kong.Description(description),
		kong.Resolvers(kong.ResolverFunc(fromEnvironment)), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if err != nil {
		return nil, err
	}
	if len(own)+len(rest) == 0 {
		if usage, err := kong.Trace(parser, nil); err == nil {
			parser.Stdout = os.Stderr
			_ = usage.PrintUsage(false)
		}
	}
	if slices.Equal(own, []string{"--version"}) {
		own = []string{"version"}
	}
	parsed, err := parser.Parse(own)
	if err != nil {
		return nil, usageError(err, own)
	}
	if c.level() == hclog.NoLevel {
		return nil, exit.Errorf(exit.Usage, "Give trace, debug, info, warn or error.", "--log-level cannot be %q", c.LogLevel)
	}
	if name := parsed.Selected().Name; len(rest) > 0 && !slices.Contains([]string{"run", "prepare", "check", "entrypoint", "wait"}, name) {
		return nil, exit.Errorf(exit.Usage, "Remove it.", "%s takes no command after --", name)
	}
	return parsed, nil
}

func variableOf(flag string) string {
	return "CONSUL_INIT_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// fromEnvironment reads only the chosen command's variables, and takes an empty
// one for unset, as a template leaves it.
func fromEnvironment(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if value := strings.TrimSpace(os.Getenv(variableOf(flag.Name))); value != "" && flag.Name != "help" {
		return value, nil
	}
	return nil, nil
}

func usageError(err error, own []string) error {
	const agentFlags = "The agent's own command and flags go after --. See consul-init --help."
	text := err.Error()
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

func (c *cli) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Name: "consul-init", Level: cmp.Or(c.level(), hclog.Info), JSONFormat: c.LogJSON, Output: os.Stderr})
}
