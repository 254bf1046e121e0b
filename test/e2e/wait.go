//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// Until waits until condition returns nil. If it never does, the test fails with what and the last error.
func (w *World) Until(what string, condition func() error) {
	w.T.Helper()
	w.poll(what, 50*time.Millisecond, condition)
}

// UntilSlowly is Until for a condition that starts a process.
func (w *World) UntilSlowly(what string, condition func() error) {
	w.T.Helper()
	w.poll(what, 500*time.Millisecond, condition)
}

func (w *World) poll(what string, pause time.Duration, condition func() error) {
	w.T.Helper()
	if err := rig.Poll(Patience, pause, condition); err != nil {
		w.T.Fatalf("waiting until %s: %v", what, err)
	}
}

// RepeatUntil repeats a command until it exits with code and has printed words.
func (w *World) RepeatUntil(code int, start func() *Node, words ...string) {
	w.T.Helper()
	w.UntilSlowly(fmt.Sprintf("it exits with %d and says %q", code, words), func() error {
		if n := start(); w.ExitCode(n.Process) != code || !HoldsAll(n.Output(), words...) {
			return fmt.Errorf("not yet: %s", n.Output())
		}
		return nil
	})
}

// ExitCode waits for the end of p.
func (w *World) ExitCode(p *rig.Process) int {
	w.T.Helper()
	select {
	case <-p.Done():
	case <-time.After(Patience):
		w.T.Fatalf("it is still running:\n%s", p.Output())
	}
	return p.State().ExitCode()
}

// Exits asserts the exit code, and words of the last line.
func (n *Node) Exits(code int, words ...string) *Node {
	n.T.Helper()
	got := n.World.ExitCode(n.Process)
	output := strings.TrimSpace(n.Output())
	if last := output[strings.LastIndex(output, "\n")+1:]; got != code || !HoldsAll(last, words...) {
		n.T.Fatalf("want exit code %d and a last line with %q, got %d:\n%s", code, words, got, output)
	}
	return n
}

// WaitLog waits for text, in any letter case: Consul's changed between versions.
func (n *Node) WaitLog(text string) *Node {
	n.T.Helper()
	var found bool
	n.World.Until(fmt.Sprintf("%s logs %q", n.Name, text), func() error {
		running := n.Running()
		found = strings.Contains(strings.ToLower(n.Output()), strings.ToLower(text))
		if !found && running {
			return errors.New("not yet")
		}
		return nil
	})
	if !found {
		n.T.Fatalf("%s ended without logging %q", n.Name, text)
	}
	return n
}

// WaitMoreLogs waits until the node has logged text count more times. It lets a test
// show that something does not happen: the lines prove that the moment for it has passed.
func (n *Node) WaitMoreLogs(text string, count int) *Node {
	n.T.Helper()
	want := strings.Count(n.Output(), text) + count
	n.World.Until(fmt.Sprintf("%s has logged %q %d times", n.Name, text, want), func() error {
		if got := strings.Count(n.Output(), text); got < want {
			return fmt.Errorf("it has %d times", got)
		}
		return nil
	})
	return n
}

// WaitUp waits until Consul runs.
func (n *Node) WaitUp() *Node {
	n.T.Helper()
	return n.WaitLog("Consul agent running")
}

// StillAtTheGate asserts that consul-init runs, and has not written its config.
func (n *Node) StillAtTheGate() {
	n.T.Helper()
	if _, err := os.Stat(n.ConfigPath()); err == nil || !n.Running() {
		n.T.Fatalf("%s has passed the gate", n.Name)
	}
}

// HoldsAll reports whether text contains each of words.
func HoldsAll(text string, words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
