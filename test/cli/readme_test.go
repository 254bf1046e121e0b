//go:build linux

package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

func TestREADMEShowsRealOutput(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(readme), "```console\n$ ")
	example, _, _ = strings.Cut(example, "...\n```")
	command, want, _ := strings.Cut(example, "\n")
	cmd := rig.Command("sh", "-c", command)
	cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(tools.ConsulInit))
	got, _ := cmd.Output() // only the text is compared, whatever the exit code
	if want == "" || !strings.HasPrefix(string(got), want) {
		t.Errorf("%s prints:\n%s", command, got)
	}
}
