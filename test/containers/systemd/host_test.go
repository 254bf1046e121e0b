//go:build containers

// Package systemd_test runs deploy/systemd, deploy/hosts and their pages in docs/ under a real systemd.
package systemd_test

import (
	_ "embed"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/sandbox"
	"github.com/consul-init/consul-init/test/rig"
)

// patience bounds every wait. No test asserts a speed.
const patience = 90 * time.Second

//go:embed boot.sh
var boot string

// packagedUnit has the settings of HashiCorp's unit that the drop-in builds on.
const packagedUnit = `[Unit]
Requires=network-online.target
After=network-online.target
[Service]
Type=notify
EnvironmentFile=-/etc/consul.d/consul.env
User=consul
Group=consul
ExecStart=/usr/bin/consul agent -config-dir=/etc/consul.d/
ExecReload=/bin/kill --signal HUP $MAINPID
KillMode=process
KillSignal=SIGTERM
Restart=on-failure
`

const baseConfig = `data_dir = "/opt/consul"
bind_addr = "10.87.0.1"
disable_update_check = true
performance { raft_multiplier = 1 }
`

var findTools func() (rig.Tools, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tools")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	findTools = sync.OnceValues(func() (rig.Tools, error) { return rig.FindTools(dir) })
	m.Run()
}

// host is a machine that has HashiCorp's package, and the address 10.87.0.1. Its shell is root's, in a built repository.
type host struct {
	sandbox.Shell
	t    *testing.T
	page *manual.Page
	box  *sandbox.Sandbox
}

func newHost(t *testing.T, config string) host {
	t.Helper()
	t.Parallel()
	return bootHost(t, config)
}

func bootHost(t *testing.T, config string) host {
	t.Helper()
	tools, err := findTools()
	if err != nil {
		t.Fatal(err)
	}
	box, inCgroup := sandbox.StartInCgroup(t)
	box.Install(t, "consul", tools.Consul)
	box.Install(t, "consul-init", tools.ConsulInit)
	box.Write(t, "/run/units/consul.service", strings.NewReader(packagedUnit))
	box.Write(t, "/run/repository/deploy/systemd/consul-init.conf", strings.NewReader(dropIn(t)))
	box.Write(t, "/run/boot.sh", strings.NewReader(boot))
	box.Run(t, "mkdir /run/repository/bin; mv /run/bin/consul-init /run/repository/bin; hostname vm")

	inCgroup.Daemon(t, "systemd", "unshare --cgroup --mount --pid --fork bash -euo pipefail /run/boot.sh")
	const findPID = "grep -lx systemd /proc/[0-9]*/comm | head -n 1 | cut -d / -f 3"
	box.Await(t, patience, `test -n "$(`+findPID+`)"`)
	underSystemd := box.Through("nsenter", "--mount", "--pid", "--target", box.Run(t, findPID))
	h := host{
		Shell: underSystemd.In("/root/repository").With("TMPDIR=/tmp"),
		t:     t,
		page:  manual.Open(t, "systemd.md"),
		box:   box,
	}
	h.await("systemctl is-active systemd-journald")
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := h.Try("journalctl --lines 40")
			t.Log(journal)
		}
	})
	h.write("/etc/consul.d/consul.hcl", baseConfig+config)
	return h
}

func dropIn(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../../deploy/systemd/consul-init.conf")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (h host) run(script string) string {
	h.t.Helper()
	return h.Run(h.t, script)
}

func (h host) await(script string) {
	h.t.Helper()
	h.Await(h.t, patience, script)
}

func (h host) write(path, content string) {
	h.t.Helper()
	h.With("FILE="+path).Feed(h.t, strings.NewReader(content+"\n"), `mkdir -p "${FILE%/*}"; cat > "$FILE"`)
}

// printed returns the commands under a heading of the page, for root.
func (h host) printed(heading string) string {
	h.t.Helper()
	return "sudo() { \"$@\"; }\n" + h.page.Commands(h.t, heading)
}

// says asserts a script's exit code, and words of all that it prints.
func (h host) says(code, script string, words ...string) {
	h.t.Helper()
	out := h.With("SCRIPT="+script).Run(h.t, `status=0; bash -ec "$SCRIPT" 2>&1 || status=$?; echo "exit $status."`)
	for _, word := range append(words, "exit "+code+".") {
		if !strings.Contains(out, word) {
			h.t.Fatalf("%s\nwant %q in:\n%s", script, word, out)
		}
	}
}
