//go:build linux

package run

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

// dropInValue returns the last value of a setting in deploy/systemd.
func dropInValue(t *testing.T, setting string) (value string) {
	t.Helper()
	text, err := os.ReadFile("../../../deploy/systemd/consul-init.conf")
	e2e.Must(t, err)
	for line := range strings.Lines(string(text)) {
		if rest, found := strings.CutPrefix(line, setting+"="); found {
			value = strings.TrimSpace(rest)
		}
	}
	return value
}

// notifications holds what a unit has sent to its notify socket.
type notifications struct {
	mu       sync.Mutex
	messages []string
}

func (s *notifications) list() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// await returns all messages, once count of them hold all of words.
func (s *notifications) await(w *e2e.World, count int, words ...string) []string {
	w.T.Helper()
	w.Until(fmt.Sprintf("systemd is told %q", words), func() error {
		if len(slices.DeleteFunc(s.list(), func(m string) bool { return !e2e.HoldsAll(m, words...) })) < count {
			return fmt.Errorf("it was told %q", s.list())
		}
		return nil
	})
	return s.list()
}

// startUnit runs the drop-in's command, with this host's paths and a notify socket.
func startUnit(n *e2e.Node) *notifications {
	t := n.T
	t.Helper()
	socket, err := net.ListenPacket("unixgram", n.Path("notify"))
	e2e.Must(t, err)
	t.Cleanup(func() { socket.Close() })
	told := &notifications{}
	go func() {
		message := make([]byte, 4096)
		for size, _, err := socket.ReadFrom(message); err == nil; size, _, err = socket.ReadFrom(message) {
			told.mu.Lock()
			told.messages = append(told.messages, string(message[:size]))
			told.mu.Unlock()
		}
	}()

	n.WriteFile("consul.d/consul.hcl",
		`data_dir = "data", retry_join = ["`+e2e.Service+`"], server = true, bootstrap_expect = 2, disable_update_check = true`)
	paths := strings.NewReplacer("/usr/local/bin/consul-init", e2e.Tools.ConsulInit, "/usr/bin/consul",
		e2e.Tools.Consul, "/etc/consul.d/", "consul.d")
	n.Env = append(n.Env, "NOTIFY_SOCKET="+n.Path("notify"))
	n.Launch(strings.Fields(paths.Replace(dropInValue(t, "ExecStart")))...)
	return told
}

func TestSystemdIsToldOfTheWait(t *testing.T) {
	w := e2e.NewWorld(t)
	first := w.Bare("server-0")
	second := w.Bare("server-1")
	told := startUnit(first)
	if all := told.await(w, 2, "EXTEND_TIMEOUT_USEC=", "STATUS=", e2e.Service); slices.Contains(all, "READY=1") {
		t.Fatalf("the unit is ready while it waits: %q", all)
	}
	first.StillAtTheGate()

	w.Publish(first, second)
	startUnit(second)
	all := told.await(w, 1, "READY=1")
	last := all[slices.Index(all, "READY=1")-1]
	if !strings.Contains(last, "EXTEND_TIMEOUT_USEC=") || !strings.HasSuffix(last, "STATUS=") {
		t.Errorf("Consul got no time of its own, or kept the status of the wait: %q", all)
	}
}

func TestSystemdStopDuringTheWaitIsASuccess(t *testing.T) {
	n := e2e.NewWorld(t).Bare("server-0")
	startUnit(n).await(n.World, 1, e2e.Service)
	n.Signal(syscall.SIGTERM)
	got := fmt.Sprint(n.World.ExitCode(n.Process))
	want := dropInValue(t, "SuccessExitStatus")
	if got != want {
		t.Errorf("it exits with %s, and the drop-in allows %s", got, want)
	}
}
