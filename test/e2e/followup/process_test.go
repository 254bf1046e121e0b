//go:build linux

package followup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// followUp returns the /proc directory of the follow-up in the agent's process group, if any.
func followUp(n *e2e.Node) string {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		cmdline, _ := os.ReadFile(dir + "/cmdline")
		group, _ := syscall.Getpgid(pid)
		if group == n.PID() && strings.HasPrefix(string(cmdline), "consul-init\x00follow-up") {
			return dir
		}
	}
	return ""
}

func followUpEnds(n *e2e.Node) {
	n.T.Helper()
	n.World.Until("the follow-up has ended", func() error {
		if dir := followUp(n); dir != "" {
			return errors.New(dir + " is still there")
		}
		return nil
	})
}

func TestFollowUpEndsWithTheAgentAndCanBeTurnedOff(t *testing.T) {
	w := e2e.NewWorld(t)
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	n := w.Servers()[0]
	lock := n.WriteFile("wrapper.lock", "")
	n.Launch(append([]string{"flock", "--no-fork", lock}, n.Wrapped("run", "--timeout=1s")...)...).WaitUp()
	held, _ := filepath.Glob(followUp(n) + "/fd/*")
	if len(held) == 0 {
		t.Fatal("there is no follow-up")
	}
	for _, fd := range held {
		if target, _ := os.Readlink(fd); target == lock {
			t.Error("the follow-up holds the agent's lock")
		}
	}
	n.Signal(syscall.SIGKILL)
	followUpEnds(n)
	w.ExitCode(n.Process)
	if followUp(n.Run("--timeout=1s", "--follow-up=off").WaitUp()) != "" {
		t.Error("there is a follow-up")
	}
}

func TestAFollowUpEndsWithAnAgentThatNobodyReaps(t *testing.T) {
	w := e2e.NewWorld(t)
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	n := w.Servers()[0]
	n.Launch(append([]string{"sh", "-c", `"$@" & echo $! > pid; exec sleep 600`, "sh"},
		n.Wrapped("run", "--timeout=1s")...)...).WaitUp()
	pid, err := strconv.Atoi(strings.TrimSpace(n.ReadFile("pid")))
	e2e.Must(t, err)
	if followUp(n) == "" {
		t.Fatal("there is no follow-up")
	}
	e2e.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	followUpEnds(n)
	if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); !strings.Contains(string(stat), ") Z ") {
		t.Errorf("the agent is no zombie: %s", stat)
	}
}

func TestAFollowUpEndsOnceThereIsALeader(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.StoppedWithData()
	neighbour := w.Neighbour()
	w.Publish(servers[0])
	for _, n := range servers[:2] {
		n.Run()
	}
	for _, n := range servers[:2] {
		n.WaitLog("follow-up: the agent has a leader")
	}
	// The name leads elsewhere from here on. Once the follow-ups have ended, nothing is left to follow it.
	w.Publish(neighbour)
	for _, n := range servers[:2] {
		followUpEnds(n)
	}
	neighbour.IsAlone()
	neighbour.HoldsOnly("theirs")
	servers[0].HoldsOnly("ours")
}

func TestAFollowUpAsksEverMoreSeldom(t *testing.T) {
	w := e2e.NewWorld(t)
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	n := w.Servers("-log-level=debug")[0].Run("--timeout=1s").WaitUp()
	const pull = "Stream connection from"
	w.Until("it has pulled the members ten times", func() error {
		if strings.Count(n.Output(), pull) < 10 {
			return errors.New("not yet")
		}
		return nil
	})

	// A busy machine can only make the pauses longer, so their length is asserted from below.
	started := time.Now()
	n.WaitMoreLogs(pull, 3)
	if took := time.Since(started); took < 7*time.Second {
		t.Errorf("three more pulls took only %v", took)
	}
}
