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
	switch {
	case firstFlag == 0:
		return Command{[]string{"consul", "agent"}, words}, nil
	case agent == 0:
		return Command{[]string{"consul", "agent"}, words[1:]}, nil
	case agent > 0 && (firstFlag < 0 || agent < firstFlag):
		return Command{words[:agent+1], words[agent+1:]}, nil
	}
	return Command{}, exit.Errorf(exit.Usage,
		"End the command line with: -- consul agent ARGS, each word as an argument of its own.", "there is no `consul agent` command after --")
}
