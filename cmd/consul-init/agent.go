package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/internal/cluster/rejoin"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/start/entrypoint"
	"github.com/consul-init/consul-init/internal/start/followup"
	"github.com/consul-init/consul-init/nodeid"
)

// agentFlags are shared by the commands that stand in front of an agent.
type agentFlags struct {
	Peer              peerList       `placeholder:"NAME" help:"Peer to wait for and join; {0..2} expands, and 'exec=PROGRAM ARGS' runs a program that prints addresses. Default: the agent's retry_join."`
	Streak            *int           `placeholder:"N" help:"Good rounds in a row that open the gate. Default: 10."`
	Interval          *time.Duration `placeholder:"D" help:"Pause between rounds; it widens up to 1s after a bad one. Default: 50ms."`
	MinPeers          peerCount      `placeholder:"N|auto" help:"Other agents that must resolve; with a number, only a streak opens the gate. Default: auto, which is bootstrap_expect - 1 for a new server, else 1."`
	Timeout           *time.Duration `placeholder:"D" help:"Longest wait. Default: 5m."`
	OnTimeout         string         `placeholder:"auto|fail|start" help:"What follows a timeout. Default: auto, which fails only a new server whose names gave no address."`
	Nameserver        []string       `placeholder:"ADDR" help:"Nameserver in place of resolv.conf's. Addresses are then written in place of names."`
	GossipKeyFile     string         `placeholder:"FILE" help:"File with the gossip key, or with several during a rotation, kept out of ps. Or set CONSUL_INIT_GOSSIP_KEY."`
	RequireEncryption bool           `help:"Fail if there is no gossip key."`
	NodeIDMode        string         `name:"node-id-mode" placeholder:"auto|derive|random|off" help:"How a missing node ID is made. Default: auto."`
	Out               string         `placeholder:"FILE" help:"The generated config. Default: DATA_DIR/consul-init/agent.json."`
	Skip              []string       `placeholder:"CHECK" help:"Check to skip, by the name in its findings: config, gossip-key, peers and so on."`
	Disable           bool           `help:"No checks, gate or node ID. The config is still written, with the key and the --peer names."`
	Handover          string         `enum:"on,off" default:"on" placeholder:"on|off" help:"Mark this agent's former self as left once it is proved gone, so that its name is free at once. Default: on."`
	FollowUp          string         `enum:"on,off" default:"on" placeholder:"on|off" help:"If an agent may not find its peers by itself, leave a process behind that joins it to them. Default: on."`
}

func (f agentFlags) options(call *invocation) (bootstrap.Options, error) {
	opts := bootstrap.Options{
		Command: call.rest, Logger: call.log,
		Peers: f.Peer, MinPeers: f.MinPeers.count, OnTimeout: bootstrap.OnTimeout(f.OnTimeout), Nameservers: f.Nameserver,
		GossipKeyFile: f.GossipKeyFile, RequireEncryption: f.RequireEncryption,
		NodeIDMode: nodeid.Mode(f.NodeIDMode), Out: f.Out, Skip: f.Skip, Disable: f.Disable, NoHandover: f.Handover == "off",
	}
	if self, err := os.Executable(); err == nil && f.FollowUp != "off" {
		opts.FollowUpCommand = slices.Concat([]string{self, followUpName}, call.logFlags)
	}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			opts.Variables = append(opts.Variables, name)
		}
	}
	if key, set := os.LookupEnv(variableOf("gossip-key")); set {
		opts.GossipKey = &key
		// Consul would hand it on to every script check.
		_ = os.Unsetenv(variableOf("gossip-key"))
	}
	return opts, cmp.Or(
		setPositive(&opts.Streak, f.Streak, "--streak"),
		setPositive(&opts.Interval, f.Interval, "--interval"),
		setPositive(&opts.Timeout, f.Timeout, "--timeout"))
}

// peerList splits a value at commas, up to a program, whose arguments may hold some.
type peerList []string

func (p *peerList) Decode(ctx *kong.DecodeContext) error {
	var value string
	err := ctx.Scan.PopValueInto("peer", &value)
	for value != "" && !strings.HasPrefix(strings.TrimSpace(value), discover.ProgramPrefix) {
		var entry string
		entry, value, _ = strings.Cut(value, ",")
		*p = append(*p, entry)
	}
	if value != "" {
		*p = append(*p, value)
	}
	return err
}

// peerCount has no count for auto.
type peerCount struct{ count *int }

func (p *peerCount) UnmarshalText(text []byte) error {
	if string(text) == "auto" {
		return nil
	}
	count, err := strconv.Atoi(string(text))
	if p.count = &count; err != nil {
		return fmt.Errorf("expected a count or auto, but got %q", text)
	}
	return nil
}

// setPositive refuses zero, which Options would take for the default.
func setPositive[T int | time.Duration](option, flag *T, name string) error {
	if flag == nil {
		return nil
	}
	if *flag <= 0 {
		return exit.Errorf(exit.Usage, "Give a value above zero.", "%s cannot be %v", name, *flag)
	}
	*option = *flag
	return nil
}

type runCommand struct {
	Flags agentFlags `embed:""`
}

func (c *runCommand) Run(call *invocation) error {
	opts, err := c.Flags.options(call)
	if err != nil {
		return err
	}
	return bootstrap.Run(call.ctx, opts)
}

type prepareCommand struct {
	Flags agentFlags `embed:""`
}

func (c *prepareCommand) Run(call *invocation) error {
	opts, err := c.Flags.options(call)
	if err == nil {
		_, err = bootstrap.Prepare(call.ctx, opts)
	}
	return err
}

const followUpName = "follow-up"

// followUpCommand is started by run, and is not in the help.
type followUpCommand struct{}

func (*followUpCommand) Run(call *invocation) error {
	return followup.Run(call.ctx, os.Stdin, func(ctx context.Context, j contact.Joiner) { rejoin.FollowUp(ctx, j, call.log.Named(followUpName)) })
}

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
	return (&runCommand{c.Flags}).Run(call)
}
