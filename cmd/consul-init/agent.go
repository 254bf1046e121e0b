package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/internal/cluster/rejoin"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/start/entrypoint"
	"github.com/consul-init/consul-init/internal/start/followup"
)

// agentFlags are shared by the commands that stand in front of an agent.
//
//nolint:lll // a struct tag cannot be split
type agentFlags struct {
	Options  bootstrap.Options `embed:""`
	Handover string            `enum:"on,off" default:"on" placeholder:"on|off" help:"Mark this agent's former self as left once it is proved gone, so that its name is free at once. Default: on."`
	FollowUp string            `enum:"on,off" default:"on" placeholder:"on|off" help:"If an agent may not find its peers by itself, leave a process behind that joins it to them. Default: on."`
}

// options adds what comes from this process and its environment to the flags.
func (f agentFlags) options(call *invocation) bootstrap.Options {
	opts := f.Options
	opts.Command = call.rest
	opts.Logger = call.log
	opts.NoHandover = f.Handover == "off"
	if self, err := os.Executable(); err == nil && f.FollowUp != "off" {
		opts.FollowUpCommand = slices.Concat([]string{self, followUpName}, call.logFlags)
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			opts.Variables = append(opts.Variables, name)
		}
	}
	if key, set := os.LookupEnv(agent.KeyVariable); set {
		opts.GossipKey = &key
		// Consul would hand it on to every script check.
		_ = os.Unsetenv(agent.KeyVariable)
	}
	return opts
}

type runCommand struct {
	Flags agentFlags `embed:""`
}

func (c *runCommand) Run(call *invocation) error {
	return bootstrap.Run(call.ctx, c.Flags.options(call))
}

type prepareCommand struct {
	Flags agentFlags `embed:""`
}

func (c *prepareCommand) Run(call *invocation) error {
	_, err := bootstrap.Prepare(call.ctx, c.Flags.options(call))
	return err
}

const followUpName = "follow-up"

// followUpCommand is started by run, and is not in the help.
type followUpCommand struct{}

func (*followUpCommand) Run(call *invocation) error {
	log := call.log.Named(followUpName)
	return followup.Run(call.ctx, os.Stdin, func(ctx context.Context, j contact.Joiner) { rejoin.FollowUp(ctx, j, log) })
}

const entrypointName = "entrypoint"

// entrypointCommand gets run's flags from the environment alone.
type entrypointCommand struct {
	Flags agentFlags `embed:""`
}

func (c *entrypointCommand) Run(call *invocation) error {
	if reaper := entrypoint.ReaperCommand(); reaper != nil {
		return process.Exec(call.ctx, reaper)
	}
	command, isAgent, err := entrypoint.Prepare(call.ctx, call.rest, call.log)
	if err != nil {
		return err
	}
	if !isAgent {
		return process.Exec(call.ctx, command)
	}
	call.rest = command
	return bootstrap.Run(call.ctx, c.Flags.options(call))
}
