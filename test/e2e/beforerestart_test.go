//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
)

// occupy has the test itself hold a port on the node's host.
func (n *node) occupy(network, address string) {
	var socket io.Closer
	must(n.w.t, n.Do(func() (err error) {
		if network == "udp" {
			socket, err = net.ListenPacket(network, address)
		} else {
			socket, err = net.Listen(network, address)
		}
		return err
	}))
	n.w.t.Cleanup(func() { socket.Close() })
}

func TestCheckBesideTheRunningAgent(t *testing.T) {
	w := newWorld(t)
	server, client := w.soleServer(), w.bare("worker-1")
	edit := func(more string) {
		client.write("agent.hcl", fmt.Sprintf("data_dir = \"data\"\nretry_join = [%q]\ndisable_update_check = true\n%s", service, more))
	}
	edit("")
	client.args = words("-config-file=agent.hcl")
	client.run().up()
	w.ends(0, func() *node { return client.tool(nil, "probe", probeTimeout) })
	for _, n := range []*node{server, client} {
		if report := n.drawsNoWarning(); !has(report, "data-dir", "ok", fmt.Sprint("restart of the agent with PID ", n.PID())) {
			t.Errorf("%s: it does not say that a restart was judged: %v", n.Name, report.Findings)
		}
		n.beside().start(n.wrapped("run")...).exits(78, "already running")
	}

	client.occupy("tcp", "127.0.0.1:9500")
	edit("ports { http = 9500 }")
	client.finds("address", "fail", "127.0.0.1:9500", "in use")
	// The agent holds this port on one address, and another program holds it on a second.
	client.occupy("udp", "127.0.0.2:8600")
	edit(`client_addr = "0.0.0.0"`)
	client.finds("address", "fail", "dns port", "in use")
	edit(`bind_addr = "192.0.2.1"`)
	client.finds("address", "fail", "does not have the address 192.0.2.1")
	edit(`data_dir = "elsewhere"`)
	client.drawsNoWarning()

	// An agent with other ports is a second one, which may not share the directory.
	edit("")
	second := client.beside()
	second.args = words("-config-file=agent.hcl", "-serf-lan-port=9301", "-http-port=-1", "-dns-port=-1")
	second.finds("data-dir", "fail", "in use by a running agent")
}

// A user who cannot see what the agent holds is told so, and is not told that the ports are free.
func TestCheckBesideAnAgentOfAnotherUser(t *testing.T) {
	w := newWorld(t)
	n := w.soleServer()
	n.beside().start("chown", "-R", "100", n.data).exits(0)
	must(t, os.Chmod(n.Dir, 0o755))
	n.user = &syscall.Credential{Uid: 100, Gid: 100}
	if report, printed := n.check(); !report.OK || !has(report, "address", "skip", "could not check", "running agent's") {
		t.Errorf("want no failure, and the ports unchecked:\n%s", printed)
	}
}
