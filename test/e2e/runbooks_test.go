//go:build linux

package e2e

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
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
		p.sh(commands[2]).exits(0)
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
	servers[2].sh(commands[1]).exits(0)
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
		s.sh(commands[0]).exits(0)
	}
	servers[0].gets(0, commands[2], "5 voters", "2 may fail")
	for i, s := range more {
		s.sh(commands[1]).exits(0, "has left")
		s.exits(0)
		servers[0].gets(0, commands[2], []string{"4 voters", "3 voters"}[i])
	}
	wd.well(servers...)
}

var upgradeFrom = flag.String("upgrade-from", "", "the Consul that the upgrade's runbook starts from; by default the one under test")

func TestRunbookForAnUpgrade(t *testing.T) {
	wd := newWard(newWorld(t), false)
	commands := wd.runbook("An upgrade of Consul", 4)
	servers := wd.admitServers("server", 3)
	wd.list(servers...)
	for _, s := range servers {
		s.configure().start(append([]string{cmp.Or(*upgradeFrom, tools.Consul), "agent"}, s.args...)...)
	}
	wd.well(servers...)
	servers[0].gets(0, "consul kv put kept before")
	servers[0].sh(commands[0]).exits(0, "Saved and verified")
	leader, err := servers[0].client().Status().Leader()
	must(t, err)
	i := slices.IndexFunc(servers, func(s *patient) bool { return leader == s.Addr.String()+":8300" })
	for _, s := range slices.Concat(servers[i+1:], servers[:i+1]) {
		s.sh(commands[1]).exits(0, "can stop")
		s.stop()
		s.run()
		s.sh(commands[2]).exits(0)
	}
	servers[0].gets(0, commands[3], "3 voters", tools.ConsulVersion())
	servers[0].sh("consul kv get -stale kept").exits(0, "before")
}

func TestRunbookForARestore(t *testing.T) {
	wd := newWard(newWorld(t), true)
	commands := wd.runbook("A restore onto new servers", 5)
	old, client := wd.formedOf("server", 3), wd.admit("worker", nil)
	client.settings["acl"] = settings{"enabled": true, "default_policy": "deny", "tokens": settings{"agent": managementToken}}
	wd.start(client)
	client.gets(0, "consul catalog nodes -node-meta=consul-network-segment= | grep worker")
	old[0].sh("consul snapshot save backup.snap").exits(0)

	var servers []*patient
	for i, name := range words("server-0", "new-1", "new-2") {
		successor := old[i].movedTo(name, false)
		successor.settings["acl"] = settings{"enabled": true, "default_policy": "deny"}
		servers = append(servers, successor)
	}
	wd.list(servers...)
	for _, s := range servers {
		s.configure().run()
	}
	first := servers[0]
	first.sh("unset CONSUL_HTTP_TOKEN\n" + commands[0]).exits(0)
	first.write("data/backup.snap", old[0].read("backup.snap"))
	first.sh(commands[2]).exits(1) // with the old token
	var token string
	wd.slowly("the new cluster has a token", func() error {
		bootstrap := first.sh("unset CONSUL_HTTP_TOKEN\n" + commands[1])
		wd.exitCode(bootstrap.Process)
		found := regexp.MustCompile(`SecretID:\s+(\S+)`).FindStringSubmatch(bootstrap.Output())
		if found == nil {
			return errors.New(bootstrap.Output())
		}
		token = found[1]
		return nil
	})
	client.gets(78, "consul-init doctor", "no-servers")
	first.sh("CONSUL_HTTP_TOKEN="+token+"\n"+commands[2]).exits(0, "Restored snapshot")

	first.gets(78, commands[4], "name-held", "server-0")
	first.sh(commands[3]).exits(0)
	first.exits(0).run()
	client.stop()
	client.run()
	client.sh(commands[0]).exits(0)
	first.gets(0, commands[4], "3 voters", "4 live members")
	client.gets(0, "consul kv get kept && consul catalog nodes | grep worker", "of-server")
}
