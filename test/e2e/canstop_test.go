//go:build linux

package e2e

import (
	"syscall"
	"testing"
)

// The cluster has TLS and ACLs. sh has a token, and tool has none.
func TestCanStop(t *testing.T) {
	wd := newWard(newWorld(t), true)
	servers, client := wd.admitServers("server", 3), wd.admit("worker", nil)
	for _, s := range servers {
		s.settings["autopilot"] = settings{"server_stabilization_time": "1s", "cleanup_dead_servers": false}
	}
	wd.form("server", servers)
	wd.start(client)
	for _, s := range servers {
		s.sh("consul-init wait --voter --can-stop").exits(0, "can stop")
		s.tool(nil, "wait", "--can-stop").exits(0, "can stop")
	}

	// Without the raft log, the agent says who votes.
	servers[1].settings["data_dir"] = "elsewhere"
	servers[1].configure().gets(0, "consul-init probe --can-stop --timeout=5s")
	servers[1].tool(nil, "probe", "--can-stop", probeTimeout).exits(1, "operator:read")
	// An address that is edited, and not yet in use, does not make the server one of the others.
	servers[1].settings["data_dir"], servers[1].settings["advertise_addr"] = wd.home+"/data", "192.0.2.1"
	servers[1].configure()

	// A frozen server is as silent as one without power, and gossip still lists it as alive.
	servers[2].Signal(syscall.SIGSTOP)
	servers[0].tool(nil, "probe", "--can-stop").exits(1)
	servers[1].gets(1, "consul-init probe --can-stop --timeout=2s", "1 of the 2 voters", servers[2].Addr.String()+":8300 does not answer")
	servers[2].Kill()
	servers[0].sh("consul-init wait --can-stop --timeout=1s").exits(69, "no quorum without this agent")
	waiting := servers[0].tool(nil, "wait", "--can-stop").logs("does not answer")
	wd.start(servers[2])
	waiting.exits(0, "can stop")

	for _, s := range servers {
		s.Kill()
	}
	client.tool(nil, "probe", "--can-stop").exits(0)
	client.sh("consul-init wait --can-stop").exits(0)
	client.tool(nil, "probe", "--can-stop", "--grace=1s").exits(64, "Drop --grace")
}

func TestWaitForAVote(t *testing.T) {
	w := newWorld(t)
	first := w.soleServer(`-hcl=autopilot { server_stabilization_time = "1h" }`)
	w.ends(1, func() *node { return first.tool(nil, "probe", "--can-stop", probeTimeout) }, "without an outage", "1 of 1")
	second := w.client("server-1", "-server").plain()
	waiting := second.tool(nil, "wait", "--voter").logs("autopilot has not promoted it")
	second.tool(nil, "wait", "--can-stop").exits(0)
	w.ends(1, func() *node { return first.tool(nil, "probe", "--can-stop", probeTimeout) }, "does not vote yet")
	first.beside().start(tools.Consul, "operator", "autopilot", "set-config", "-server-stabilization-time=1ms").exits(0)
	waiting.exits(0)
	second.tool(nil, "probe", "--voter", probeTimeout).exits(0)
}
