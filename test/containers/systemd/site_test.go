//go:build containers

package systemd_test

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

//go:embed workstation.sh
var workstationPrelude string

// hostPrelude stands in for sudo, since the hosts' only user is root.
const hostPrelude = "sudo() { \"$@\"; }\ncd\n"

var (
	siteServers = []string{"server-1", "server-2", "server-3"}
	siteHosts   = []string{"server-1", "server-2", "server-3", "client-1"}
)

var siteAddresses = map[string]string{
	"server-1": "10.0.0.11",
	"server-2": "10.0.0.12",
	"server-3": "10.0.0.13",
	"client-1": "10.0.0.21",
}

// site is what the tutorial starts from: a workstation with a clone, and four hosts that have only Consul's binary.
type site struct {
	t           *testing.T
	workstation sandbox.Shell
	hosts       map[string]host
}

func newSite(t *testing.T) site {
	t.Helper()
	sandbox.Program(t, "dig")
	tools, err := findTools()
	if err != nil {
		t.Fatal(err)
	}

	network := sandbox.NewSwitch(t)
	launchers := t.TempDir()
	hosts := map[string]host{}
	for _, name := range siteHosts {
		h := bootHost(t, "")
		h.Shell = h.In("/root").With("HOME=/root")
		h.run(`rm -r /etc/consul.d /opt/consul /lib/systemd/system/consul.service /root/repository
			sed -i /^consul:/d /etc/passwd /etc/group
			systemctl daemon-reload`)
		network.Plug(t, h.box, siteAddresses[name]+"/24")
		if err := os.Symlink(h.Launcher(t, "bash"), filepath.Join(launchers, name)); err != nil {
			t.Fatal(err)
		}
		hosts[name] = h
	}

	home := t.TempDir()
	clone := filepath.Join(home, "clone")
	bin := filepath.Join(home, "bin")
	err = errors.Join(
		os.CopyFS(filepath.Join(clone, "deploy"), os.DirFS(filepath.Join(manual.Repository(t), "deploy"))),
		os.Mkdir(bin, 0o700),
		os.Symlink(tools.Consul, filepath.Join(bin, "consul")))
	if err != nil {
		t.Fatal(err)
	}
	// Its network is empty, so all that it does to a host goes through ssh and scp.
	workstation := sandbox.Start(t, sandbox.HostRoot).NetworkShell().In(clone).With(
		"HOME="+home, "PATH="+bin+":"+os.Getenv("PATH"), "HOSTS="+launchers, "BUILT="+tools.ConsulInit)
	return site{t: t, workstation: workstation, hosts: hosts}
}

// follow runs the steps in order, each where its page says.
func (s site) follow(steps []manual.Step) {
	s.t.Helper()
	for _, step := range steps {
		start := time.Now()
		switch step.Place {
		case "the workstation":
			s.take(step, "the workstation", s.workstation, workstationPrelude)
		case "every host":
			s.takeOn(step, siteHosts...)
		case "each server":
			s.takeOn(step, siteServers...)
		default:
			s.takeOn(step, step.Place)
		}
		s.t.Logf("%s, on %s: %.0f s", step.Heading, step.Place, time.Since(start).Seconds())
	}
}

func (s site) takeOn(step manual.Step, names ...string) {
	s.t.Helper()
	for _, name := range names {
		h, found := s.hosts[name]
		if !found {
			s.t.Fatalf("%q runs on %q, which is no host", step.Heading, name)
		}
		s.take(step, name, h.Shell, hostPrelude)
	}
}

// take runs a step once. Only a lookup is repeated, since the page says that its answer takes a few seconds.
func (s site) take(step manual.Step, where string, shell sandbox.Shell, prelude string) {
	s.t.Helper()
	run := func() error {
		out, err := shell.Try("exec 2>&1\n" + prelude + failFast(step.Commands))
		if err != nil {
			return fmt.Errorf("%s, on %s: %w", step.Heading, where, err)
		}
		if !step.Shows(out) {
			return fmt.Errorf("%s, on %s: the page shows\n%sbut the output is\n%s", step.Heading, where, step.Output, out)
		}
		return nil
	}

	if strings.HasPrefix(step.Commands, "dig ") {
		sandbox.Eventually(s.t, patience, run)
		return
	}
	if err := run(); err != nil {
		s.t.Fatal(err)
	}
}

// failFast makes a chain of lines that end in && stop the script, which `set -e` does only for its last line.
func failFast(commands string) string {
	return strings.ReplaceAll(commands, " &&\n", "\n")
}
