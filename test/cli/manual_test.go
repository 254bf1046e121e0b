//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

// The README's example of run needs a nameserver, so test/e2e/run checks that one.
func TestREADMEShowsRealOutput(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(readme), "```console\n$ consul-init check ")
	example, _, _ = strings.Cut(example, "...\n```")
	arguments, want, _ := strings.Cut(example, "\n")
	command := "consul-init check " + arguments
	cmd := rig.Command("sh", "-c", command)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(tools.ConsulInit))
	got, _ := cmd.Output() // only the text is compared, whatever the exit code
	if want == "" || !strings.HasPrefix(string(got), want) {
		t.Errorf("%s prints:\n%s", command, got)
	}
}
