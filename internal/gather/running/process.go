package running

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Process is a running `consul agent`.
type Process struct {
	PID int
	// Command is its whole command line.
	Command []string
}

// Processes returns the agents that share this process's network. Those of the
// containers on a host are thus not the host's.
func Processes() (agents []Process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p := Process{PID: pid}
		line, _ := os.ReadFile(p.path("cmdline"))
		if p.Command = strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00"); isAgent(p.Command) && p.sharesNetwork() {
			agents = append(agents, p)
		}
	}
	return agents
}

func isAgent(command []string) bool {
	return len(command) > 1 && command[1] == "agent" && strings.HasPrefix(filepath.Base(command[0]), "consul")
}

func (p Process) path(name string) string { return filepath.Join("/proc", strconv.Itoa(p.PID), name) }

// sharesNetwork compares a file that each network namespace has once. Unlike
// ns/net, anybody may look at it.
func (p Process) sharesNetwork() bool {
	ours, err := os.Stat("/proc/self/net/dev")
	if err != nil {
		return false
	}
	theirs, err := os.Stat(p.path("net/dev"))
	return err == nil && os.SameFile(ours, theirs)
}
