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

var (
	// exampleRun gives the command and the output of an example. The README's example
	// of run needs a nameserver, so test/e2e/run has the test of that one.
	exampleRun = regexp.MustCompile("(?s)```console\n\\$ (consul-init (?:check|lint) [^\n]*)\n(.+?)```")
	// exampleFile matches a YAML block whose first line is a comment with the name of a file.
	exampleFile = regexp.MustCompile("(?s)```yaml\n(# (\\S+\\.yaml)\n.*?)```")
)

func TestTheManualShowsRealOutput(t *testing.T) {
	for _, page := range []string{"README.md", "docs/checks.md", "docs/lint.md", "docs/node-id.md", "docs/reference.md"} {
		t.Run(page, func(t *testing.T) { runExamplesOf(t, page) })
	}
}

func runExamplesOf(t *testing.T, page string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", page))
	if err != nil {
		t.Fatal(err)
	}

	dir := t.TempDir()
	for _, file := range exampleFile.FindAllSubmatch(text, -1) {
		content, name := file[1], string(file[2])
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}

	examples := exampleRun.FindAllStringSubmatch(string(text), -1)
	if len(examples) == 0 {
		t.Fatal("the page shows no command with its output")
	}
	for _, example := range examples {
		command, shown := example[1], example[2]
		cmd := rig.Command("sh", "-c", command)
		cmd.Dir = dir
		cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(tools.ConsulInit))
		got, _ := cmd.Output() // only the text is compared, whatever the exit code
		if !patternOf(shown).Match(got) {
			t.Errorf("%s prints:\n%s", command, got)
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
