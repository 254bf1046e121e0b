//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

var (
	// exampleFile matches a YAML block whose first line is a comment with the name of a file.
	exampleFile = regexp.MustCompile("(?s)```yaml\n(# (\\S+\\.yaml)\n.*?)```")
	// exampleRun matches a console block: one command, and all that it prints on stdout.
	exampleRun = regexp.MustCompile("(?s)```console\n\\$ ([^\n]+)\n(.*?)```")
)

func TestManualShowsRealReports(t *testing.T) {
	for _, name := range []string{"checks.md", "lint.md"} {
		t.Run(name, func(t *testing.T) { runExamplesOfPage(t, name) })
	}
}

func runExamplesOfPage(t *testing.T, name string) {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("../../docs", name))
	if err != nil {
		t.Fatal(err)
	}

	dir := t.TempDir()
	for _, match := range exampleFile.FindAllSubmatch(page, -1) {
		if err := os.WriteFile(filepath.Join(dir, string(match[2])), match[1], 0o600); err != nil {
			t.Fatal(err)
		}
	}

	runs := exampleRun.FindAllStringSubmatch(string(page), -1)
	if len(runs) == 0 {
		t.Fatal("the page shows no command with its output")
	}
	for _, match := range runs {
		cmd := rig.Command("sh", "-c", match[1])
		cmd.Dir = dir
		cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(tools.ConsulInit))
		got, _ := cmd.Output() // the examples show failures, so only the text is compared
		if string(got) != match[2] {
			t.Errorf("%s prints:\n%s", match[1], got)
		}
	}
}
