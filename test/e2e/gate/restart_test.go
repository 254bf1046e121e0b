//go:build linux

package gate

import (
	"os"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestServersWithRaftStateStartWithoutDNS(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun)
	servers[0].Remembers(servers[1])
	w.Publish()
	servers[0].Kill()
	servers[0].Run().WaitLog(e2e.PeerAnswered)
	w.WaitHealthy(servers...)

	for _, n := range servers[1:] {
		n.Remembers(servers[0])
	}
	for _, n := range servers {
		n.Kill()
	}
	// The long timeout is meant for new servers, and does not hold these back.
	servers[0].Run("--timeout=10m").WaitLog("starting all the same").WaitUp()
	for _, n := range servers[1:] {
		n.Run()
	}
	w.WaitHealthy(servers...)
}

func TestRaftDBAloneIsNotRaftState(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Servers()[0].Plain().WaitUp()
	n.Stop()
	if _, err := os.Stat(n.Path("data/raft/raft.db")); err != nil {
		t.Fatal(err)
	}
	n.Run("--timeout=1s").Exits(69)
}

func TestWholeClusterRestartsOnNewAddresses(t *testing.T) {
	w := e2e.NewWorld(t)
	old := w.Formed(e2e.UnderRun)
	_, err := old[0].API().KV().Put(&api.KVPair{Key: "kept", Value: []byte("yes")}, nil)
	e2e.Must(t, err)
	for _, n := range old {
		n.Kill()
	}
	moved := w.Servers()
	for i, n := range moved {
		e2e.Must(t, os.Rename(old[i].DataDir, n.DataDir))
	}
	w.Publish()
	for _, n := range moved {
		n.Run().WaitLog("NXDOMAIN")
	}
	w.Publish(moved...)
	w.WaitHealthy(moved...)
	if pair, _, err := moved[2].API().KV().Get("kept", nil); err != nil || pair == nil {
		t.Fatalf("the data is gone (%v)", err)
	}
}

func TestReplacementServerStartsOnceAPeerHasALeader(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun)
	servers[2].Kill()
	// A ClusterIP gives one address, where a new server would want two.
	w.Publish(servers[0])
	replacement := w.Client("server-3", "-server", "-bootstrap-expect=3").Run().WaitLog(e2e.PeerAnswered)
	w.WaitHealthy(servers[0], servers[1], replacement)
	// An explicit count is never relaxed.
	w.Client("server-4", "-server", "-bootstrap-expect=3").Run("--min-peers=2", "--timeout=3s", "--on-timeout=fail").
		Exits(69)
}

func TestClientThatRemembersPeersDoesNotWait(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Client("worker-1").Run()
	w.WaitHealthy(server, client)
	client.Remembers(server)
	client.Kill()
	w.Publish()
	w.WaitHealthy(server, client.Run().WaitUp())
	if client.Logged("waiting for peers") {
		t.Error("it waited")
	}
}

func TestRaftMovedAwayWhileDNSIsDown(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		servers := w.Formed(start)
		servers[0].Remembers(servers[1])
		servers[0].Kill()
		e2e.Must(w.T, os.RemoveAll(servers[0].Path("data/raft")))
		w.DNS.Serve(rig.Failing)
		start(servers[0])
		servers[0].WaitLog("Re-joined to previously known node")
	})
}

func TestVoterWithNeitherDNSNorASnapshot(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		// The others go on pinging it for as long as a slow machine needs.
		servers := w.Formed(start, `-hcl=gossip_lan { suspicion_mult = 30 }`)
		servers[0].Kill()
		e2e.Must(w.T, os.Remove(servers[0].Path("data/serf/local.snapshot")))
		w.DNS.Serve(rig.Failing)
		start(servers[0])
		if servers[0].WaitUp().Logged("consul-init:") && !servers[0].Logged(e2e.PeerAnswered) &&
			!servers[0].Logged("waited=2") {
			w.T.Error("it sat the wait out")
		}
		w.Publish(servers...)
		w.WaitHealthy(servers...)
	})
}
