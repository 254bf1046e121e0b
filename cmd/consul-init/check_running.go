package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

const giveCommandOrUnit = "Give the agent's command or its unit: " +
	"`consul-init check -- consul agent ARGS`, or `consul-init check --unit=consul`."

// checkRunningAgent is check with no command. It judges a restart of the agent that runs on this host.
func checkRunningAgent(ctx context.Context, opts bootstrap.Options) (bootstrap.Report, error) {
	process, err := onlyRunningAgent()
	if err != nil {
		return bootstrap.Report{}, err
	}
	opts.Command = process.Command
	opts.GossipKeyFile = absolute(opts.GossipKeyFile)
	opts.Out = absolute(opts.Out)
	if err := enterAgentsDirectory(); err != nil {
		return bootstrap.Report{}, err
	}
	own, _ := splitArgs(os.Args)
	argv := slices.Concat(os.Args[:1], own, []string{"--gossip-key-file=" + opts.GossipKeyFile, "--out=" + opts.Out})
	if err := rerunAsAgentsUser(opts, argv); err != nil {
		return bootstrap.Report{}, err
	}

	// The flags of the `run` that started the agent are gone. The config that it generated has what came of them.
	facts, err := onhost.ReadFacts(machine.Local(), agent.Request{Command: opts.Command, Out: opts.Out, Disable: true})
	if err != nil {
		return bootstrap.Report{}, err
	}
	generated, err := passedConfig(facts.Out)
	if err != nil {
		return bootstrap.Report{}, err
	}
	var stoodInFor []string
	if len(opts.Peers) == 0 && len(facts.Config.RetryJoin) == 0 {
		opts.Peers = generated.RetryJoin
		stoodInFor = append(stoodInFor, "--peer")
	}
	if generated.Encrypt.IsSet() && opts.GossipKey == nil && opts.GossipKeyFile == "" {
		opts.GossipKey = new(generated.Encrypt.Reveal())
		stoodInFor = append(stoodInFor, agent.KeyVariable)
	}

	report, err := bootstrap.Check(ctx, opts)
	// The user gave neither, so a finding must name the file as their source.
	for i, f := range report.Findings {
		if slices.Contains(stoodInFor, f.Source) {
			report.Findings[i].Source = facts.Out.Path
		}
	}
	return report, err
}

// onlyRunningAgent does not guess which of several is meant.
func onlyRunningAgent() (running.Process, error) {
	processes := running.Processes()
	switch len(processes) {
	case 0:
		return running.Process{}, exit.Errorf(exit.Usage, giveCommandOrUnit,
			"no Consul agent runs here, and there is no `consul agent` command after --")
	case 1:
		return processes[0], nil
	}
	var pids []string
	for _, p := range processes {
		pids = append(pids, strconv.Itoa(p.PID))
	}
	return running.Process{}, exit.Errorf(exit.Usage, giveCommandOrUnit,
		"several Consul agents run here, with the PIDs %s", strings.Join(pids, ", "))
}

// enterAgentsDirectory makes the paths in the agent's command mean the same here, also to `consul validate`.
func enterAgentsDirectory() error {
	local, err := running.Find(nil)
	if err != nil {
		return err
	}
	if dir := local.Config.DataDir.V; dir != "" {
		theirs, theirErr := os.Stat(local.Path(dir))
		ours, ourErr := os.Stat(local.Absolute(dir))
		isSame := theirErr == nil && ourErr == nil && os.SameFile(theirs, ours)
		if theirErr == nil && !isSame {
			return exit.Errorf(exit.Usage, "Run check in the agent's container.",
				"the agent that runs here has other files than this process")
		}
	}
	if err := os.Chdir(local.Absolute(".")); err != nil {
		return exit.Errorf(exit.Usage, giveCommandOrUnit, "cannot enter the running agent's directory: %v", err)
	}
	return nil
}

// passedConfig returns what is in the generated config, if the agent was started with it.
func passedConfig(out agent.Output) (agent.Generated, error) {
	switch {
	case !out.AlreadyPassed || out.Old == nil:
		return agent.Generated{}, nil
	case !out.Old.Settings.Known():
		return agent.Generated{}, exit.Errorf(exit.CheckFailed, "Run check as the agent's user or as root.",
			"the running agent's generated config cannot be read: %v", out.Old.Settings.Err)
	}
	return out.Old.Settings.V, nil
}

// absolute keeps the meaning of a user's path when the working directory changes.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}
