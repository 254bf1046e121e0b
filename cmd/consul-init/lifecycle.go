package main

import (
	"errors"
	"time"

	"github.com/consul-init/consul-init/internal/cluster/lifecycle"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
)

type waitCommand struct {
	Timeout time.Duration `placeholder:"D" help:"Longest wait. Default: none."`
	Voter   bool          `help:"On a server, also wait until it votes and has caught up."`
	CanStop bool          `help:"Wait until the other servers are a quorum without this one. On a client, do not wait."`
}

func (c *waitCommand) Run(call *invocation) error {
	if c.Timeout < 0 {
		return exit.Errorf(exit.Usage, "Give a value above zero, or 0 for no limit.", "--timeout cannot be %v", c.Timeout)
	}
	if len(call.rest) > 0 {
		if _, err := process.Find(call.rest[0]); err != nil {
			return err
		}
	}
	agent, err := lifecycle.Connect()
	if err != nil {
		return err
	}
	goal := lifecycle.Goal{Voter: c.Voter, CanStop: c.CanStop}
	if err := agent.Wait(call.ctx, goal, c.Timeout, call.log); err != nil {
		return err
	}
	if len(call.rest) == 0 {
		return nil
	}
	return process.Exec(call.ctx, call.rest)
}

type probeCommand struct {
	// The default stays inside the kubelet's own default of one second.
	Timeout   time.Duration `type:"positive" default:"800ms" placeholder:"D" help:"Longest wait for the agent. Default: 800ms."`
	Grace     time.Duration `placeholder:"D" help:"Stay ready for this long after a probe last succeeded."`
	StateFile string        `placeholder:"FILE" help:"Where --grace keeps that time. Default: a file in $TMPDIR or /tmp."`
	Voter     bool          `help:"A server is ready only once it votes and has caught up. No effect on a client."`
	CanStop   bool          `help:"Succeed only if the other servers are a quorum without this one. On a client, always succeed."`
}

func (c *probeCommand) Run(call *invocation) error {
	if c.CanStop && c.Grace != 0 {
		return exit.Errorf(exit.Usage, "Drop --grace.", "--can-stop judges this moment alone, so it takes no --grace")
	}
	if c.Grace < 0 {
		return exit.Errorf(exit.Usage, "Give a value above zero, or 0 for none.", "--grace cannot be %v", c.Grace)
	}
	agent, err := lifecycle.Connect()
	if failure, ok := errors.AsType[*exit.Error](err); ok {
		failure.Code = exit.NotReady
	}
	if err != nil {
		return err
	}
	probe := lifecycle.Probe{
		Goal:      lifecycle.Goal{Voter: c.Voter, CanStop: c.CanStop},
		Timeout:   c.Timeout,
		Grace:     c.Grace,
		StateFile: c.StateFile,
	}
	return agent.Probe(call.ctx, probe, call.log)
}

type leaveCommand struct {
	Timeout time.Duration `type:"positive" default:"15s" placeholder:"D" help:"Give up after this long. Default: 15s."`
	Server  bool          `help:"Let a server leave too, which removes it as a voter, unless another is down or stopping."`
}

func (c *leaveCommand) Run(call *invocation) error {
	agent, err := lifecycle.Connect()
	if err != nil {
		return err
	}
	return agent.Leave(call.ctx, c.Timeout, c.Server, call.log)
}
