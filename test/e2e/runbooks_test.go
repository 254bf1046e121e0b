//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// runbook returns the commands of one section of docs/runbooks.md, a block each.
func (wd *ward) runbook(title string, want int) (blocks []string) {
	wd.t.Helper()
	page, err := os.ReadFile("../../docs/runbooks.md")
	must(wd.t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+title+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range strings.Split(section, "```sh\n")[1:] {
		block, _, _ = strings.Cut(block, "```")
		// As with `kubectl exec POD --` in front, no shell beside the agent reads the line:
		// a redirect or an && would act on the operator's own machine, which has no such directory.
		var script string
		for line := range strings.Lines(block) {
			script += "beside " + line
		}
		blocks = append(blocks, fmt.Sprintf("beside() { (cd %s && exec \"$@\"); }\ncd /proc\nDATA_DIR=data\n%s", wd.home, script))
	}
	if len(blocks) != want {
		wd.t.Fatalf("%q has %d blocks of commands, and the test runs %d", title, len(blocks), want)
	}
	return blocks
}

func TestRunbookForALostQuorum(t *testing.T) {
	wd := newWard(newWorld(t), false)
	commands := wd.runbook("A lost quorum", 4)
	old := wd.formedOf("server", 3)
	empty := []*patient{old[1].movedTo("server-1", false), old[2].movedTo("server-2", false)}
	old[0].gets(78, commands[0], "too-few-servers")
	// Restarted, the survivor does not hold the two names for a minute.
	old[0].Kill()
	wd.list(empty[0], empty[1], old[0])
	wd.start(empty[0], empty[1], old[0])
	old[0].gets(78, commands[0], "raft-stale-peers", "server-0 holds the data")
	old[0].sh(commands[1]).exits(0)
	old[0].stop()
	wd.start(old[0])
	for _, p := range empty {
		p.gets(0, commands[2])
		p.exits(0)
		wd.start(p)
	}
	old[0].gets(0, commands[3], "3 voters")
	wd.well(wd.running()...)
	empty[0].sh("consul kv get -stale kept").exits(0, "server")
}

func TestRunbookForALostVolume(t *testing.T) {
	wd := newWard(newWorld(t), false)
	commands := wd.runbook("A lost volume", 2)
	servers := wd.formedOf("server", 3)
	servers[2].Kill()
	must(t, os.RemoveAll(servers[2].data))
	servers[0].gets(0, commands[0], "Saved and verified")
	servers[2].run()
	servers[2].gets(0, commands[1])
	wd.well(servers...)
	servers[2].sh("consul kv get -stale kept").exits(0, "server")
}

func TestRunbookForScaling(t *testing.T) {
	wd := newWard(newWorld(t), false)
	commands := wd.runbook("Scaling", 3)
	servers := wd.formedOf("server", 3)
	more := []*patient{wd.admit("server-3", servers[0].settings), wd.admit("server-4", servers[0].settings)}
	wd.start(more...)
	for _, s := range more {
		s.gets(0, commands[0])
	}
	servers[0].gets(0, commands[2], "5 voters", "2 may fail")
	for i, s := range more {
		s.sh(commands[1]).exits(0, "has left")
		s.exits(0)
		servers[0].gets(0, commands[2], []string{"4 voters", "3 voters"}[i])
	}
	wd.well(servers...)
}
