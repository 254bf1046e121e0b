package main

import "strings"

type runner interface {
	Run(*invocation) error
}

type command struct {
	name   string
	runner runner
	// takesRest is set if a command line may follow `--`.
	takesRest bool
	// arguments follow the name in the usage line.
	arguments string
	// summary fits one line of the list of commands. details follow it in the command's own help.
	summary, details string
	examples         []string
}

const exampleAgent = "consul agent -config-dir=/etc/consul.d"

// commands returns them in the order of the help.
func commands() []command {
	return []command{
		{
			name:      "run",
			runner:    &runCommand{},
			takesRest: true,
			arguments: "[flags] -- consul agent ARGS",
			summary:   "Check an agent's settings, wait for its peers, and start it.",
			details:   "It writes the generated config and the node ID, and then replaces itself with Consul.",
			examples: []string{
				"consul-init run -- " + exampleAgent,
				"consul-init run --gossip-key-file=gossip.key -- " + exampleAgent,
			},
		},
		{
			name:      "prepare",
			runner:    &prepareCommand{},
			takesRest: true,
			arguments: "[flags] -- consul agent ARGS",
			summary:   "Do all that run does, but do not start the agent.",
			details:   "It is for an initContainer. Give the agent the generated config with -config-file.",
			examples:  []string{"consul-init prepare -- " + exampleAgent},
		},
		{
			name:      "check",
			runner:    &checkCommand{},
			takesRest: true,
			arguments: "[flags] [-- consul agent ARGS]",
			summary:   "Say whether an agent would start, and what run would do.",
			details:   "It writes nothing. With no command and no --unit, it judges a restart of the agent that runs on this host.",
			examples: []string{
				"consul-init check",
				"consul-init check --unit=consul",
				"consul-init check --strict -- " + exampleAgent,
			},
		},
		{
			name:      "lint",
			runner:    &lintCommand{},
			arguments: "[flags] [FILE...]",
			summary:   "Check the agents that deployment files describe.",
			details:   "It reads Kubernetes manifests, Compose files, systemd units and config directories.",
			examples: []string{
				"consul-init lint compose.yaml",
				"kubectl kustomize my-consul | consul-init lint -",
			},
		},
		{
			name:      "doctor",
			runner:    &doctorCommand{},
			takesRest: true,
			arguments: "[flags] [-- consul agent ARGS]",
			summary:   "Say what is wrong with a running cluster, and how to fix it.",
			details:   "It only reads. With no command, it starts from the agent that runs on this host.",
			examples:  []string{"consul-init doctor", "consul-init doctor --format=json"},
		},
		{
			name:      "watch",
			runner:    &watchCommand{},
			takesRest: true,
			arguments: "[flags] [-- consul agent ARGS]",
			summary:   "Stay beside an agent, log its faults and serve metrics.",
			details:   "If the agent has lost its servers, watch joins it to them again.",
			examples:  []string{"consul-init watch --listen=127.0.0.1:9501"},
		},
		{
			name:      "wait",
			runner:    &waitCommand{},
			takesRest: true,
			arguments: "[flags] [-- COMMAND]",
			summary:   "Wait until the local agent is a member and has a leader.",
			details:   "It logs what it waits for. Then it exits, or replaces itself with COMMAND.",
			examples: []string{
				"consul-init wait --voter --timeout=5m",
				"consul-init wait -- consul kv get app/config",
			},
		},
		{
			name:      "probe",
			runner:    &probeCommand{},
			arguments: "[flags]",
			summary:   "Exit 0 if the local agent is ready, and 1 if it is not.",
			details:   "An agent is ready if it is a member and knows a leader.",
			examples:  []string{"consul-init probe --voter --grace=30s", "consul-init probe --can-stop"},
		},
		{
			name:      "leave",
			runner:    &leaveCommand{},
			arguments: "[flags]",
			summary:   "Make the local agent leave gracefully, within a time limit.",
			details:   "Under ACLs it needs a token with agent:write.",
			examples:  []string{"consul-init leave --timeout=10s"},
		},
		{
			name:      entrypointName,
			runner:    &entrypointCommand{},
			takesRest: true,
			arguments: "ARGS",
			summary:   "Act as the official image's entrypoint, with run before an agent.",
			details:   "All its arguments are Consul's, so it takes the flags of run as variables.",
			examples:  []string{"CONSUL_INIT_TIMEOUT=1m consul-init entrypoint agent -retry-join=consul"},
		},
		{
			name:      "install",
			runner:    &installCommand{},
			arguments: "DIR",
			summary:   "Copy this binary into a directory, such as a shared volume.",
			examples:  []string{"consul-init install /shared/bin"},
		},
		{
			name:      "completion",
			runner:    &completionCommand{},
			arguments: "bash|zsh|fish",
			summary:   "Print the shell code that completes commands and flags.",
			examples:  []string{"source <(consul-init completion bash)"},
		},
		{
			name:     "man",
			runner:   &manCommand{},
			summary:  "Print the manual page, as roff.",
			examples: []string{"consul-init man | man -l -"},
		},
		{
			name:     "version",
			runner:   &versionCommand{},
			summary:  "Print the version and commit.",
			examples: []string{"consul-init version"},
		},
		{
			name:      "help",
			runner:    &helpCommand{},
			arguments: "[COMMAND]",
			summary:   "List the commands, or explain one.",
			examples:  []string{"consul-init help run"},
		},
	}
}

func (c command) usageLine() string {
	return strings.TrimSpace("consul-init " + c.name + " " + c.arguments)
}

func (c command) description() string { return strings.TrimSpace(c.summary + " " + c.details) }

func commandNamed(commands []command, name string) (command, bool) {
	for _, c := range commands {
		if c.name == name {
			return c, true
		}
	}
	return command{}, false
}
