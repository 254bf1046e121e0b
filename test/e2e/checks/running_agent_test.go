//go:build linux

package checks

import (
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/pki"
)

// occupy has the test itself hold a port on the node's host.
func occupy(n *e2e.Node, network, address string) {
	var socket io.Closer
	e2e.Must(n.T, n.Do(func() (err error) {
		if network == "udp" {
			socket, err = net.ListenPacket(network, address)
		} else {
			socket, err = net.Listen(network, address)
		}
		return err
	}))
	n.T.Cleanup(func() { socket.Close() })
}

func TestCheckBesideTheRunningAgent(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Bare("worker-1")
	edit := func(more string) {
		client.WriteFile("agent.hcl",
			fmt.Sprintf("data_dir = \"data\"\nretry_join = [%q]\ndisable_update_check = true\n%s", e2e.Service, more))
	}
	edit("")
	client.Args = []string{"-config-file=agent.hcl"}
	client.Run().WaitUp()
	w.RepeatUntil(0, func() *e2e.Node { return client.Tool(nil, "probe", e2e.ProbeTimeout) })
	for _, n := range []*e2e.Node{server, client} {
		report := n.DrawsNoWarning()
		if !e2e.HasFinding(report, "data-dir", "ok", fmt.Sprint("restart of the agent with PID ", n.PID())) {
			t.Errorf("%s: it does not say that a restart was judged: %v", n.Name, report.Findings)
		}
		n.Beside().Launch(n.Wrapped("run")...).Exits(78, "already running")
	}

	occupy(client, "tcp", "127.0.0.1:9500")
	edit("ports { http = 9500 }")
	client.Finds("address", "fail", "127.0.0.1:9500", "in use")
	// The agent holds this port on one address, and another program holds it on a second.
	occupy(client, "udp", "127.0.0.2:8600")
	edit(`client_addr = "0.0.0.0"`)
	client.Finds("address", "fail", "dns port", "in use")
	edit(`bind_addr = "192.0.2.1"`)
	client.Finds("address", "fail", "does not have the address 192.0.2.1")
	edit(`data_dir = "elsewhere"`)
	client.DrawsNoWarning()

	// An agent with other ports is a second one, which may not share the directory.
	edit("")
	second := client.Beside()
	second.Args = []string{"-config-file=agent.hcl", "-serf-lan-port=9301", "-http-port=-1", "-dns-port=-1"}
	second.Finds("data-dir", "fail", "in use by a running agent")
}

func TestCheckWithNoCommandFindsTheAgent(t *testing.T) {
	w := e2e.NewWorld(t)
	const key = "3Zk9yU0hQm5vR2x8cE1hTw=="
	w.SoleServer("-encrypt=" + key)
	client := w.Bare("worker-1")
	client.WriteFile("gossip.key", key)
	client.WriteFile("agent.hcl", "data_dir = \"data\"\ndisable_update_check = true\n")
	client.Args = []string{"-config-file=agent.hcl"}
	client.Run("--gossip-key-file=gossip.key", "--peer="+e2e.Service).WaitUp()

	// The agent's paths are relative, and only the generated config has its key and its peers.
	check := func() *e2e.Node {
		return client.Beside().Launch("env", "--chdir=/", w.ConsulInit, "check", "--strict", "--require-encryption")
	}
	w.RepeatUntil(0, check, fmt.Sprint("restart of the agent with PID ", client.PID()),
		`"encrypt":"<redacted>"`, e2e.Service+": 1 other agent (from data/consul-init/agent.json)")

	client.WriteFile("agent.hcl", "data_dir = \"data\"\nbind_addr = \"192.0.2.1\"\n")
	failed := check().Exits(78, "does not have the address 192.0.2.1", "Bind one of its own")
	if failed.Logged("[ERROR]") || failed.Logged(key) {
		t.Errorf("check logs its finding, or shows the key:\n%s", failed.Output())
	}
}

// A user who cannot see what the agent holds is told so, and is not told that the ports are free.
func TestCheckBesideAnAgentOfAnotherUser(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.SoleServer()
	n.Beside().Launch("chown", "-R", "100", n.DataDir).Exits(0)
	e2e.Must(t, os.Chmod(n.Dir, 0o755))
	n.User = &syscall.Credential{Uid: 100, Gid: 100}
	report, printed := n.Check()
	if !report.OK || !e2e.HasFinding(report, "address", "skip", "could not check", "running agent's") {
		t.Errorf("want no failure, and the ports unchecked:\n%s", printed)
	}
}

func TestARestartWithAnUnfitCertificateFails(t *testing.T) {
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	n := e2e.NewWorld(t).Node("server-0", "-server", "-bootstrap", e2e.OwnTLSFiles, e2e.MutualTLS)
	n.WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca)).Plain().WaitUp()
	n.DrawsNoWarning()

	n.WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName, Until: -pki.Day}).Files(ca))
	n.Finds("tls", "fail", "expired on")
	n.Stop()
	n.WarnsOf("tls", "tls-expiry").Run().WaitUp()
}

func TestRootJudgesARestartAsTheAgentsUser(t *testing.T) {
	e2e.NeedsUsers(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	n := e2e.NewWorld(t).Node("host", "-server", "-bootstrap", e2e.OwnTLSFiles)
	n.WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca))
	e2e.Must(t, os.Chown(n.Dir, 100, 1000))
	n.User = &syscall.Credential{Uid: 100, Gid: 1000}
	n.Plain().WaitUp()

	root := n.Beside()
	root.User = nil
	root.Finds("data-dir", "ok", fmt.Sprint("restart of the agent with PID ", n.PID()))
	e2e.Must(t, os.Chmod(n.Path("key.pem"), 0o600))
	root.Finds("tls", "fail", "key.pem", "uid 100")
	root.Tool(nil, "check").Exits(78, "key.pem", "uid 100")
	n.Stop()
	n.Plain().WaitLog("permission denied")
}
