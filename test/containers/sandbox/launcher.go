//go:build containers

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Launcher returns the path of a script on the host that runs a program where the shell would.
func (s Shell) Launcher(t *testing.T, program string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(program))
	command := finding.ShellWords(slices.Concat(s.enter, []string{"env"}, s.env, []string{program})...)
	if err := os.WriteFile(path, []byte("#!/bin/sh\nexec "+command+" \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}
