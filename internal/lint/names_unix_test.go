//go:build unix

package lint

import (
	"strings"
	"testing"
)

func TestAFileNameCannotDriveTheTerminal(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a\x1b[2J.yaml", "services: {a: {image: consul, command: agent -server -log-level=loud}}")
	write(t, "b\x1b[2J.yaml", "no manifest")
	write(t, "c\x1b[2J/a.hcl", "server = true")
	opts := options(".")
	opts.ConfigDirs = []string{"c\x1b[2J"}
	report, err := Lint(t.Context(), opts)
	if out := printed(t, report); err != nil || report.Agents != 2 || strings.Contains(out, "\x1b") {
		t.Errorf("%v: %q", err, out)
	}
}
