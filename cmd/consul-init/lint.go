package main

import (
	"cmp"
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/alecthomas/kong"

	"github.com/consul-init/consul-init/internal/lint"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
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
		Paths:      c.Files,
		ConfigDirs: c.ConfigDir,
		Consul:     c.Consul,
		Stdin:      os.Stdin,
		LookupEnv:  os.LookupEnv,
		ParseInit:  parseContainerFlags,
		Skip:       c.Skip,
		Standard:   finding.Standard(c.Standard),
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
	ticks := time.Tick(5 * time.Millisecond)
	for {
		select {
		case err := <-done:
			return report, err
		case <-ticks:
			if memoryInUse() > giveUpAt {
				return opts.OutOfMemory(), nil
			}
		}
	}
}

// memoryInUse is what the process has taken from the system and not given back.
func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

// parseContainerFlags reads the flags of `run` as it would in a container with these variables.
func parseContainerFlags(args []string, env map[string]string) (agent.Request, error) {
	var grammar struct {
		Global cli        `embed:""`
		Flags  agentFlags `embed:""`
	}
	fromContainer := func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		return resolved(env[variableOf(flag.Name)]), nil
	}
	options := append(mappers(), kong.NoDefaultHelp(), kong.Resolvers(kong.ResolverFunc(fromContainer)))
	parser, err := kong.New(&grammar, options...)
	if err != nil {
		return agent.Request{}, err
	}
	if _, err := parser.Parse(args); err != nil {
		return agent.Request{}, usageError(err, "run", args)
	}
	return grammar.Flags.Options.Request(), nil
}
