package main

import (
	"cmp"
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/consul-init/consul-init/internal/lint"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/nodeid"
)

type lintCommand struct {
	Files     []string `arg:"" optional:"" name:"file" help:"A YAML, JSON or .service file, a directory of them, or - for standard input."`
	ConfigDir []string `sep:"none" placeholder:"DIR" help:"One host's Consul config directory. Repeatable."`
	Consul    string   `placeholder:"PROGRAM" help:"Also ask this Consul binary. Without it, nothing is run."`
	Format    string   `enum:"text,json,sarif" default:"text" placeholder:"text|json|sarif" help:"Output format. Default: text."`
	Standard  standard `embed:""`
	Skip      []string `placeholder:"CHECK|CODE" help:"Check or code to skip, by the name in its findings."`
}

func (c *lintCommand) Run(call *invocation) error {
	report, err := lintWithinMemory(call.ctx, lint.Options{
		Paths: c.Files, ConfigDirs: c.ConfigDir, Consul: c.Consul, Stdin: os.Stdin, LookupEnv: os.LookupEnv,
		ParseInit: parseContainerFlags, Skip: c.Skip, Standard: finding.Standard(c.Standard),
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

// lintWithinMemory gives up before 1 GiB. The size of the input does not bound
// its cost, since variables and mounts copy values. The process ends soon after.
func lintWithinMemory(ctx context.Context, opts lint.Options) (lint.Report, error) {
	const collectAt, giveUpAt = 780 << 20, 880 << 20
	// At the default pace, collecting garbage is two fifths of a short run.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(collectAt)
	var report lint.Report
	done := make(chan error, 1)
	go func() {
		var err error
		report, err = lint.Lint(ctx, opts)
		done <- err
	}()
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for tick := time.Tick(5 * time.Millisecond); ; {
		select {
		case err := <-done:
			return report, err
		case <-tick:
			if metrics.Read(memory); memory[0].Value.Uint64()-memory[1].Value.Uint64() > giveUpAt {
				return opts.OutOfMemory(), nil
			}
		}
	}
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
