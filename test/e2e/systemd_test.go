//go:build linux

package e2e

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// dropInValue returns the last value of a setting in deploy/systemd.
func dropInValue(t *testing.T, setting string) (value string) {
	t.Helper()
	text, err := os.ReadFile("../../deploy/systemd/consul-init.conf")
	must(t, err)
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
func (s *notifications) await(w *world, count int, words ...string) []string {
	w.t.Helper()
	w.until(fmt.Sprintf("systemd is told %q", words), func() error {
		if len(slices.DeleteFunc(s.list(), func(m string) bool { return !holdsAll(m, words...) })) < count {
			return fmt.Errorf("it was told %q", s.list())
		}
		return nil
	})
	return s.list()
}

// startUnit runs the drop-in's command, with this host's paths and a notify socket.
func (n *node) startUnit() *notifications {
	t := n.w.t
	t.Helper()
	socket, err := net.ListenPacket("unixgram", n.path("notify"))
	must(t, err)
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

	n.write("consul.d/consul.hcl", `data_dir = "data", retry_join = ["`+service+`"], server = true, bootstrap_expect = 2, disable_update_check = true`)
	paths := strings.NewReplacer("/usr/local/bin/consul-init", tools.ConsulInit, "/usr/bin/consul", tools.Consul, "/etc/consul.d/", "consul.d")
	n.env = append(n.env, "NOTIFY_SOCKET="+n.path("notify"))
	n.start(strings.Fields(paths.Replace(dropInValue(t, "ExecStart")))...)
	return told
}

func TestSystemdIsToldOfTheWait(t *testing.T) {
	w := newWorld(t)
	first, second := w.bare("server-0"), w.bare("server-1")
	told := first.startUnit()
	if all := told.await(w, 2, "EXTEND_TIMEOUT_USEC=", "STATUS=", service); slices.Contains(all, "READY=1") {
		t.Fatalf("the unit is ready while it waits: %q", all)
	}
	first.stillAtTheGate()

	w.publish(first, second)
	second.startUnit()
	all := told.await(w, 1, "READY=1")
	if last := all[slices.Index(all, "READY=1")-1]; !strings.Contains(last, "EXTEND_TIMEOUT_USEC=") || !strings.HasSuffix(last, "STATUS=") {
		t.Errorf("Consul got no time of its own, or kept the status of the wait: %q", all)
	}
}

func TestSystemdStopDuringTheWaitIsASuccess(t *testing.T) {
	n := newWorld(t).bare("server-0")
	n.startUnit().await(n.w, 1, service)
	n.Signal(syscall.SIGTERM)
	if got, want := fmt.Sprint(n.w.exitCode(n.Process)), dropInValue(t, "SuccessExitStatus"); got != want {
		t.Errorf("it exits with %s, and the drop-in allows %s", got, want)
	}
}
