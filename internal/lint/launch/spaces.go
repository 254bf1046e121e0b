package launch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// oddSpace matches what looks like a space, and is none to a shell or a container engine.
const oddSpace = `[\x{a0}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}]`

var (
	joinedAgent = regexp.MustCompile(`\bagent` + oddSpace + `|` + oddSpace + `agent\b`)
	joinedFlag  = regexp.MustCompile(`^(-\S*)?` + oddSpace + `+-[a-z]`)
)

// joinedByOddSpace returns a word in which such a space hides the agent, or one of its flags.
func joinedByOddSpace(c *workload.Container, kind image, started Result) (workload.Text, bool) {
	for _, agent := range started.Agents {
		for _, arg := range agent.Args {
			if joinedFlag.MatchString(arg.Value) {
				return arg, true
			}
		}
	}
	if len(started.Agents) > 0 {
		return workload.Text{}, false
	}

	for _, word := range slices.Concat(c.Entrypoint, c.Args) {
		mayBeConsul := kind != otherImage || strings.Contains(word.Value, "consul")
		if mayBeConsul && joinedAgent.MatchString(word.Value) {
			return word, true
		}
	}
	return workload.Text{}, false
}
