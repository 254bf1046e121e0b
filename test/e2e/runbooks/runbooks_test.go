//go:build linux

package runbooks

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

	"github.com/consul-init/consul-init/test/e2e"
)

// runbook returns the commands of one section of docs/runbooks.md, a block each.
func runbook(d *e2e.Deployment, title string, want int) (blocks []string) {
	d.T.Helper()
	page, err := os.ReadFile("../../../docs/runbooks.md")
	e2e.Must(d.T, err)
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
		blocks = append(blocks,
			fmt.Sprintf("beside() { (cd %s && exec \"$@\"); }\ncd /proc\nDATA_DIR=data\n%s", d.Home, script))
	}
	if len(blocks) != want {
		d.T.Fatalf("%q has %d blocks of commands, and the test runs %d", title, len(blocks), want)
	}
	return blocks
}

func TestRunbookForALostQuorum(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), false)
	commands := runbook(d, "A lost quorum", 4)
	old := d.FormedOf("server", 3)
	empty := []*e2e.Pod{old[1].MovedTo("server-1", false), old[2].MovedTo("server-2", false)}
	old[0].ShellUntil(78, commands[0], "too-few-servers")
	// Restarted, the survivor does not hold the two names for a minute.
	old[0].Kill()
	d.PublishPods(empty[0], empty[1], old[0])
	d.Start(empty[0], empty[1], old[0])
	old[0].ShellUntil(78, commands[0], "raft-stale-peers", "server-0 holds the data")
	old[0].Shell(commands[1]).Exits(0)
	old[0].Stop()
	d.Start(old[0])
	for _, p := range empty {
		p.Shell(commands[2]).Exits(0)
		p.Exits(0)
		d.Start(p)
	}
	old[0].ShellUntil(0, commands[3], "3 voters")
	d.WaitHealthyPods(d.Running()...)
	empty[0].Shell("consul kv get -stale kept").Exits(0, "server")
}

func TestRunbookForALostVolume(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), false)
	commands := runbook(d, "A lost volume", 2)
	servers := d.FormedOf("server", 3)
	servers[2].Kill()
	e2e.Must(t, os.RemoveAll(servers[2].DataDir))
	servers[0].ShellUntil(0, commands[0], "Saved and verified")
	servers[2].Run()
	servers[2].Shell(commands[1]).Exits(0)
	d.WaitHealthyPods(servers...)
	servers[2].Shell("consul kv get -stale kept").Exits(0, "server")
}

func TestRunbookForScaling(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), false)
	commands := runbook(d, "Scaling", 3)
	servers := d.FormedOf("server", 3)
	more := []*e2e.Pod{d.AddPod("server-3", servers[0].Settings), d.AddPod("server-4", servers[0].Settings)}
	d.Start(more...)
	for _, s := range more {
		s.Shell(commands[0]).Exits(0)
	}
	servers[0].ShellUntil(0, commands[2], "5 voters", "2 may fail")
	for i, s := range more {
		s.Shell(commands[1]).Exits(0, "has left")
		s.Exits(0)
		servers[0].ShellUntil(0, commands[2], fmt.Sprint(4-i, " voters"))
	}
	d.WaitHealthyPods(servers...)
}

var upgradeFrom = flag.String("upgrade-from", "",
	"the Consul that the upgrade's runbook starts from; by default the one under test")

func TestRunbookForAnUpgrade(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), false)
	commands := runbook(d, "An upgrade of Consul", 4)
	servers := d.AddServers("server", 3)
	d.PublishPods(servers...)
	for _, s := range servers {
		s.Configure().Launch(append([]string{cmp.Or(*upgradeFrom, e2e.Tools.Consul), "agent"}, s.Args...)...)
	}
	d.WaitHealthyPods(servers...)
	servers[0].ShellUntil(0, "consul kv put kept before")
	servers[0].Shell(commands[0]).Exits(0, "Saved and verified")
	leader, err := servers[0].AdminAPI().Status().Leader()
	e2e.Must(t, err)
	i := slices.IndexFunc(servers, func(s *e2e.Pod) bool { return leader == s.Addr.String()+":8300" })
	for _, s := range slices.Concat(servers[i+1:], servers[:i+1]) {
		s.Shell(commands[1]).Exits(0, "can stop")
		s.Stop()
		s.Run()
		s.Shell(commands[2]).Exits(0)
	}
	servers[0].ShellUntil(0, commands[3], "3 voters", e2e.Tools.ConsulVersion())
	servers[0].Shell("consul kv get -stale kept").Exits(0, "before")
}

func TestRunbookForARestore(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), true)
	commands := runbook(d, "A restore onto new servers", 5)
	old := d.FormedOf("server", 3)
	client := d.AddPod("worker", nil)
	client.Settings["acl"] = e2e.Settings{
		"enabled":        true,
		"default_policy": "deny",
		"tokens":         e2e.Settings{"agent": e2e.ManagementToken},
	}
	d.Start(client)
	client.ShellUntil(0, "consul catalog nodes -node-meta=consul-network-segment= | grep worker")
	old[0].Shell("consul snapshot save backup.snap").Exits(0)

	var servers []*e2e.Pod
	for i, name := range []string{"server-0", "new-1", "new-2"} {
		successor := old[i].MovedTo(name, false)
		successor.Settings["acl"] = client.Settings["acl"]
		servers = append(servers, successor)
	}
	d.PublishPods(servers...)
	for _, s := range servers {
		s.Configure().Run()
	}
	first := servers[0]
	first.Shell("unset CONSUL_HTTP_TOKEN\n" + commands[0]).Exits(0)
	first.WriteFile("data/backup.snap", old[0].ReadFile("backup.snap"))
	first.Shell(commands[2]).Exits(1) // with the old token
	var token string
	d.UntilSlowly("the new cluster has a token", func() error {
		bootstrap := first.Shell("unset CONSUL_HTTP_TOKEN\n" + commands[1])
		d.ExitCode(bootstrap.Process)
		found := regexp.MustCompile(`SecretID:\s+(\S+)`).FindStringSubmatch(bootstrap.Output())
		if found == nil {
			return errors.New(bootstrap.Output())
		}
		token = found[1]
		return nil
	})
	client.ShellUntil(78, "consul-init doctor", "no-servers")
	first.Shell("CONSUL_HTTP_TOKEN="+token+"\n"+commands[2]).Exits(0, "Restored snapshot")

	first.ShellUntil(78, commands[4], "name-held", "server-0")
	first.Shell(commands[3]).Exits(0)
	first.Exits(0).Run()
	client.Stop()
	client.Run()
	client.Shell(commands[0]).Exits(0)
	first.ShellUntil(0, commands[4], "3 voters", "4 live members")
	client.ShellUntil(0, "consul kv get kept && consul catalog nodes | grep worker", "of-server")
}
