//go:build containers

package sandbox

import (
	"os/exec"
	"testing"
)

// Program returns the path of a program on the host's PATH, or fails the test.
func Program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%s is not on PATH: run `.ci/install-containers DIR` as root, and add DIR/bin to PATH", name)
	}
	return path
}
