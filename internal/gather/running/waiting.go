package running

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// FindWaiting reads the agent that consul-init holds back here, and reports whether there is one.
// A command, if given, stands in for the one in that process's arguments.
func FindWaiting(command []string) (Instance, bool, error) {
	waiting := processesWith(precedesAgent)
	if len(waiting) != 1 || len(Processes()) > 0 {
		return Instance{}, false, nil
	}
	p := waiting[0]

	environment, _ := os.ReadFile(p.path("environ")) // only the agent's user may read it
	request := requestOf(p.Command, strings.Split(string(environment), "\x00"))
	if len(command) > 0 {
		request.Command = command
	}
	if len(request.Command) == 0 {
		return Instance{}, false, nil
	}
	a, err := readRequest(request, p.place())
	return a, true, err
}

// precedesAgent is true of a consul-init that has yet to start its agent.
func precedesAgent(command []string) bool {
	program := filepath.Base(command[0])
	if program == "docker-entrypoint.sh" {
		return true
	}
	own, _ := splitAtAgent(command)
	startsOne := func(word string) bool { return word == "run" || word == "prepare" || word == "entrypoint" }
	return strings.HasPrefix(program, "consul-init") && slices.ContainsFunc(own, startsOne)
}

// splitAtAgent separates consul-init's own arguments from `consul agent` and what follows it.
func splitAtAgent(command []string) (own, agentCommand []string) {
	for i := 1; i < len(command); i++ {
		if isAgent(command[i:]) {
			return command[1:i], command[i:]
		}
	}
	return command[1:], nil
}

// requestOf takes the key and the peers from consul-init's own settings. No generated config has them yet.
func requestOf(command, environment []string) agent.Request {
	own, agentCommand := splitAtAgent(command)
	setting := func(flag, variable string) []string {
		if values := flagValues(own, flag); len(values) > 0 {
			return values
		}
		return valuesAfter(environment, agent.VariablePrefix+variable+"=")
	}

	request := agent.Request{Command: agentCommand}
	for _, value := range setting("--peer", "PEER") {
		// A program that another process names is never run: that process may be another user's.
		names, _, _ := strings.Cut(value, discover.ProgramPrefix)
		request.Peers = append(request.Peers, strings.FieldsFunc(names, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	for _, path := range setting("--gossip-key-file", "GOSSIP_KEY_FILE") {
		request.GossipKeyFile = path
	}
	for _, key := range valuesAfter(environment, agent.KeyVariable+"=") {
		request.GossipKey = new(secret.New(key))
	}
	return request
}

func flagValues(args []string, flag string) []string {
	values := valuesAfter(args, flag+"=")
	for i := 1; i < len(args); i++ {
		if args[i-1] == flag {
			values = append(values, args[i])
		}
	}
	return values
}

func valuesAfter(words []string, prefix string) []string {
	var values []string
	for _, word := range words {
		if value, found := strings.CutPrefix(word, prefix); found && value != "" {
			values = append(values, value)
		}
	}
	return values
}
