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

// Processes returns the agents that share this process's network. A host sees
// the processes of its containers too, and their agents are not the host's.
func Processes() []Process {
	return processesWith(isAgent)
}

// processesWith returns those in this network namespace whose command line matches.
func processesWith(matches func(command []string) bool) []Process {
	var found []Process
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p := Process{PID: pid}
		p.Command = p.readCommand()
		if matches(p.Command) && p.sharesNetwork() {
			found = append(found, p)
		}
	}
	return found
}

// readCommand gives one empty word for a process that has ended meanwhile.
func (p Process) readCommand() []string {
	line, _ := os.ReadFile(p.path("cmdline"))
	return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
}

func isAgent(command []string) bool {
	if len(command) < 2 || command[1] != "agent" {
		return false
	}
	program := filepath.Base(command[0])
	return strings.HasPrefix(program, "consul") && !strings.HasPrefix(program, "consul-init")
}

func (p Process) path(name string) string { return filepath.Join("/proc", strconv.Itoa(p.PID), name) }

// sharesNetwork compares net/dev, of which each network namespace has its own.
// The usual link, ns/net, can be read only by the process's owner.
func (p Process) sharesNetwork() bool {
	ours, err := os.Stat("/proc/self/net/dev")
	if err != nil {
		return false
	}
	theirs, err := os.Stat(p.path("net/dev"))
	return err == nil && os.SameFile(ours, theirs)
}
