//go:build linux

// Package cli runs the transcripts in testdata against the built binary.
package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/consul-init/consul-init/test/rig"
)

const (
	gossipKey      = "q+3Jm/8ZpL0sVb6TnYc2Xw9Rk4HdGf7aUe1oIi5MNBQ="
	otherGossipKey = "3Zk9yU0hQm5vR2x8cE1hTw=="
)

var tools rig.Tools

func TestMain(m *testing.M) {
	os.Exit(rig.Isolated(func(found rig.Tools) int {
		tools = found
		return m.Run()
	}))
}

func TestTranscripts(t *testing.T) { runTranscripts(t, "testdata") }

// The other transcripts run side by side, and this one would find their agents.
func TestWithNoAgentOnTheHost(t *testing.T) { runTranscripts(t, "testdata/alone") }

func runTranscripts(t *testing.T, dir string) {
	t.Helper()
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			bin := filepath.Join(env.WorkDir, "bin")
			env.Setenv("PATH", bin+":/usr/bin:/bin")
			env.Setenv("K16", otherGossipKey)
			env.Setenv("K32", gossipKey)
			if err := os.MkdirAll(bin, 0o755); err != nil {
				return err
			}
			return os.Symlink(tools.ConsulInit, filepath.Join(bin, "consul-init"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits CODE COMMAND... runs a command, and wants that exit code.
func exits(script *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := script.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("exit code %d, want %s", code, args[0])
	}
}
