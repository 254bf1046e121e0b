package consulcli

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/exit"
)

// Command is the agent's command line, cut after `agent`.
type Command struct {
	Head, Args []string
}

// With returns the whole command line, with flags ahead of the user's own.
func (c Command) With(flags ...string) []string { return slices.Concat(c.Head, flags, c.Args) }

// ParseCommand reads `consul agent ARGS`, `agent ARGS` or bare ARGS.
func ParseCommand(words []string) (Command, error) {
	firstFlag := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") })
	agent := slices.Index(words, "agent")
	agentPrecedesFlags := firstFlag < 0 || agent < firstFlag
	switch {
	case firstFlag == 0:
		return Command{Head: []string{"consul", "agent"}, Args: words}, nil
	case agent == 0:
		return Command{Head: []string{"consul", "agent"}, Args: words[1:]}, nil
	case agent > 0 && agentPrecedesFlags:
		return Command{Head: words[:agent+1], Args: words[agent+1:]}, nil
	}
	return Command{}, exit.Errorf(exit.Usage,
		"End the command line with: -- consul agent ARGS, each word as an argument of its own.",
		"there is no `consul agent` command after --")
}
