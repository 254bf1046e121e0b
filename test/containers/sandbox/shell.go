//go:build containers

package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// commandTimeout allows for an image build with a cold Go cache, and for a roll by the playbook.
const commandTimeout = 15 * time.Minute

// Shell runs bash scripts, which stop at their first failure.
type Shell struct {
	enter []string
	dir   string
	env   []string
}

// Host is a shell outside any sandbox.
func Host() Shell {
	return Shell{dir: ".", env: os.Environ()}
}

// In returns the shell with another working directory.
func (s Shell) In(dir string) Shell {
	s.dir = dir
	return s
}

// With returns the shell with more NAME=value variables. They are never logged.
func (s Shell) With(variables ...string) Shell {
	s.env = slices.Concat(s.env, variables)
	return s
}

// Try returns the script's output. An error holds all that the script printed.
func (s Shell) Try(script string) (string, error) {
	return s.output(nil, script)
}

// Run returns the output of a script that must succeed.
func (s Shell) Run(t *testing.T, script string) string {
	t.Helper()
	return s.Feed(t, nil, script)
}

// Feed is Run with standard input.
func (s Shell) Feed(t *testing.T, input io.Reader, script string) string {
	t.Helper()
	out, err := s.output(input, script)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// Daemon starts a command that runs until its sandbox ends. A failed test shows the end of its log.
func (s Shell) Daemon(t *testing.T, name, command string) {
	t.Helper()
	logFile, err := os.Create(filepath.Join(t.TempDir(), name+".log"))
	if err != nil {
		t.Fatal(err)
	}
	daemon := s.command(context.Background(), "exec "+command)
	daemon.Stdout = logFile
	daemon.Stderr = logFile
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = daemon.Wait() }()
	t.Cleanup(func() {
		_ = logFile.Close()
		if t.Failed() {
			t.Logf("the end of %s's log:\n%s", name, Host().With("LOG="+logFile.Name()).Run(t, `tail -n 15 "$LOG"`))
		}
	})
}

// output takes no test context, because that has ended by the time that cleanups run.
func (s Shell) output(input io.Reader, script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := s.command(ctx, script)
	cmd.Stdin = input
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.TrimSpace(script), err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), err
}

func (s Shell) command(ctx context.Context, script string) *exec.Cmd {
	argv := slices.Concat(s.enter, []string{"env", "--chdir", s.dir, "bash", "-euo", "pipefail", "-c", script})
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = s.env
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
