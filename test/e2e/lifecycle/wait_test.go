//go:build linux

package lifecycle

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestWaitHoldsAWorkloadUntilThereIsALeader(t *testing.T) {
	w := e2e.NewWorld(t)
	client := w.Client("worker-1", "-retry-interval=1s")
	waiter := client.Tool(nil, "wait", "--", "sh", "-c", "echo started as $$; exit 7").WaitLog("does not answer")
	client.Tool(nil, "wait", "--timeout=300ms").Exits(69, "no leader within", "CONSUL_HTTP_ADDR")
	client.Tool(nil, "probe").Exits(1, "does not answer")
	client.Plain()
	waiter.WaitLog("No known Consul servers")
	stopped := client.Tool(nil, "wait").WaitLog("waiting for a leader")
	stopped.Signal(syscall.SIGTERM)
	stopped.Exits(143)
	w.SoleServer()
	waiter.Exits(7, fmt.Sprint("started as ", waiter.PID()))
}

func TestWaitForAVote(t *testing.T) {
	w := e2e.NewWorld(t)
	first := w.SoleServer(`-hcl=autopilot { server_stabilization_time = "1h" }`)
	w.RepeatUntil(1, func() *e2e.Node {
		return first.Tool(nil, "probe", "--can-stop", e2e.ProbeTimeout)
	}, "without an outage", "1 of 1")
	second := w.Client("server-1", "-server").Plain()
	waiting := second.Tool(nil, "wait", "--voter").WaitLog("autopilot has not promoted it")
	second.Tool(nil, "wait", "--can-stop").Exits(0)
	w.RepeatUntil(1, func() *e2e.Node {
		return first.Tool(nil, "probe", "--can-stop", e2e.ProbeTimeout)
	}, "does not vote yet")
	first.Beside().Launch(e2e.Tools.Consul, "operator", "autopilot", "set-config", "-server-stabilization-time=1ms").
		Exits(0)
	waiting.Exits(0, "this server votes")
	second.Tool(nil, "probe", "--voter", e2e.ProbeTimeout).Exits(0)
}

// The cluster has TLS and ACLs. sh has a token, and tool has none.
func TestCanStop(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), true)
	servers := d.AddServers("server", 3)
	client := d.AddPod("worker", nil)
	for _, s := range servers {
		s.Settings["autopilot"] = e2e.Settings{"server_stabilization_time": "1s", "cleanup_dead_servers": false}
	}
	d.Form("server", servers)
	d.Start(client)
	for _, s := range servers {
		s.Shell("consul-init wait --voter --can-stop").Exits(0, "can stop")
		s.Tool(nil, "wait", "--can-stop").Exits(0, "can stop")
	}

	// Without the raft log, the agent says who votes.
	servers[1].Settings["data_dir"] = "elsewhere"
	servers[1].Configure().ShellUntil(0, "consul-init probe --can-stop --timeout=5s")
	servers[1].Tool(nil, "probe", "--can-stop", e2e.ProbeTimeout).Exits(1, "operator:read")
	// An address that is edited, and not yet in use, does not make the server one of the others.
	servers[1].Settings["data_dir"] = d.Home + "/data"
	servers[1].Settings["advertise_addr"] = "192.0.2.1"
	servers[1].Configure()

	// A frozen server is as silent as one without power, and gossip still lists it as alive.
	servers[2].Signal(syscall.SIGSTOP)
	servers[0].Tool(nil, "probe", "--can-stop").Exits(1)
	servers[1].ShellUntil(1, "consul-init probe --can-stop --timeout=2s", "1 of the 2 voters",
		servers[2].Addr.String()+":8300 does not answer")
	servers[2].Kill()
	servers[0].Shell("consul-init wait --can-stop --timeout=1s").Exits(69, "no quorum without this agent")
	waiting := servers[0].Tool(nil, "wait", "--can-stop").WaitLog("does not answer")
	d.Start(servers[2])
	waiting.Exits(0, "can stop")

	for _, s := range servers {
		s.Kill()
	}
	client.Tool(nil, "probe", "--can-stop").Exits(0)
	client.Shell("consul-init wait --can-stop").Exits(0)
	client.Tool(nil, "probe", "--can-stop", "--grace=1s").Exits(64, "Drop --grace")
}
