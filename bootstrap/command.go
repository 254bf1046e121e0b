package bootstrap

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/exit"
)

// command is the agent's command line, cut after `agent`.
type command struct {
	head, args []string
}

func (c command) asGiven() []string { return slices.Concat(c.head, c.args) }

func parseCommand(words []string) (command, error) {
	firstFlag := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") })
	agent := slices.Index(words, "agent")
	switch {
	case firstFlag == 0:
		return command{[]string{"consul", "agent"}, words}, nil
	case agent == 0:
		return command{[]string{"consul", "agent"}, words[1:]}, nil
	case agent > 0 && (firstFlag < 0 || agent < firstFlag):
		return command{words[:agent+1], words[agent+1:]}, nil
	}
	return command{}, exit.Errorf(exit.Usage,
		"End the command line with: -- consul agent ARGS, each word as an argument of its own.", "there is no `consul agent` command after --")
}
