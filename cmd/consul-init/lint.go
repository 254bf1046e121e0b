package main

import (
	"cmp"
	"os"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/consul-init/consul-init/internal/lint"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/nodeid"
)

type lintCommand struct {
	Files    []string `arg:"" name:"file" help:"A YAML or JSON file, a directory of them, or - for standard input."`
	Format   string   `enum:"text,json,sarif" default:"text" placeholder:"text|json|sarif" help:"Output format. Default: text."`
	Standard standard `embed:""`
	Skip     []string `placeholder:"CHECK|CODE" help:"Check or code to skip, by the name in its findings."`
}

func (c *lintCommand) Run(*invocation) error {
	// At the default pace, collecting garbage is two fifths of a short run.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(768 << 20)
	report, err := lint.Lint(lint.Options{
		Paths: c.Files, Stdin: os.Stdin, LookupEnv: os.LookupEnv, ParseInit: parseContainerFlags, Skip: c.Skip, Standard: finding.Standard(c.Standard),
	})
	if err != nil {
		return err
	}
	switch c.Format {
	case "json":
		err = finding.WriteJSON(os.Stdout, report)
	case "sarif":
		err = report.WriteSARIF(os.Stdout)
	default:
		err = report.WriteText(os.Stdout)
	}
	return cmp.Or(err, finding.FirstFailure(report.Findings))
}

// parseContainerFlags reads the flags of `run` as it would in a container with these variables.
func parseContainerFlags(args []string, env map[string]string) (agent.Request, error) {
	var grammar struct {
		Global cli        `embed:""`
		Flags  agentFlags `embed:""`
	}
	parser, err := kong.New(&grammar, kong.NoDefaultHelp(), kong.Resolvers(kong.ResolverFunc(
		func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
			if value := strings.TrimSpace(env[variableOf(flag.Name)]); value != "" {
				return value, nil
			}
			return nil, nil
		})))
	if err != nil {
		return agent.Request{}, err
	}
	if _, err := parser.Parse(args); err != nil {
		return agent.Request{}, usageError(err, args)
	}
	f := grammar.Flags
	request := agent.Request{
		Peers: f.Peer, MinPeers: f.MinPeers.count, OnTimeout: f.OnTimeout, Nameservers: f.Nameserver,
		GossipKeyFile: f.GossipKeyFile, RequireEncryption: f.RequireEncryption,
		NodeIDMode: nodeid.Mode(f.NodeIDMode), Out: f.Out, Skip: f.Skip, Disable: f.Disable,
	}
	return request, cmp.Or(
		setPositive(&request.Streak, f.Streak, "--streak"),
		setPositive(&request.Interval, f.Interval, "--interval"),
		setPositive(&request.Timeout, f.Timeout, "--timeout"))
}
