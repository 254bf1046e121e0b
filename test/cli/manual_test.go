//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

// checkExample gives the command and the output of an example. The README's example
// of run needs a nameserver, so test/e2e/run has the test of that one.
var checkExample = regexp.MustCompile("(?s)```console\n\\$ (consul-init check [^\n]*)\n(.+?)```")

func TestTheManualShowsRealChecks(t *testing.T) {
	for _, page := range []string{"README.md", "docs/node-id.md", "docs/reference.md"} {
		text, err := os.ReadFile(filepath.Join("../..", page))
		if err != nil {
			t.Fatal(err)
		}
		examples := checkExample.FindAllStringSubmatch(string(text), -1)
		if len(examples) == 0 {
			t.Errorf("%s shows no check", page)
		}

		for _, example := range examples {
			command, shown := example[1], example[2]
			cmd := rig.Command("sh", "-c", command)
			cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(tools.ConsulInit))
			got, _ := cmd.Output() // only the text is compared, whatever the exit code
			if !patternOf(shown).Match(got) {
				t.Errorf("%s: %s prints:\n%s", page, command, got)
			}
		}
	}
}

// patternOf matches the output that a page shows. A line of three dots stands for lines that are left out.
func patternOf(shown string) *regexp.Regexp {
	pattern := "^"
	for line := range strings.Lines(shown) {
		if line == "...\n" {
			pattern += `(?:.*\n)+`
		} else {
			pattern += regexp.QuoteMeta(line)
		}
	}
	return regexp.MustCompile(pattern + "$")
}
