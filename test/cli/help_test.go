//go:build linux

package cli

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	for _, command := range namesIn(t, `(?m)^  ([a-z]+)  +[A-Z]`, tools.ConsulInit, "help") {
		examples := namesIn(t, `(?m)^  (?:\S.*[ (])?consul-init (`+command+`\b[^|)\n]*)`, tools.ConsulInit, "help", command)
		if command == "entrypoint" {
			continue // its arguments are Consul's
		}
		for _, example := range examples {
			// The log level is judged once all else has been parsed, so nothing is run.
			args := append([]string{tools.ConsulInit, "--log-level=none"}, strings.Fields(example)...)
			out, _ := rig.Command(args...).CombinedOutput()
			if !strings.Contains(string(out), "--log-level cannot be") {
				t.Errorf("the example %q gives: %s", example, out)
			}
		}
	}
}
