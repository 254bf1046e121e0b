//go:build linux

package watch

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestWatchBringsAStrandedClientBack(t *testing.T) {
	w := e2e.NewWorld(t)
	// Gossip forgets the servers half a minute after it has given them up, which this makes quick.
	args := []string{"-encrypt=" + e2e.Key32, `-hcl=gossip_lan { probe_interval = "500ms", suspicion_mult = 2 }`}
	old := w.Formed(e2e.AsPlainConsul, args...)
	client := w.Client("worker-1", args...).Plain()
	control := w.Client("worker-2", args...).Plain()
	w.WaitHealthy(append(old, client, control)...)
	first := client.Tool(nil, "watch", "--interval=200ms")
	w.Until("the servers are on disk", func() error {
		if text, _ := os.ReadFile(client.Path("data/consul-init/servers.json")); strings.Count(string(text), `"id"`) < 3 {
			return errors.New("not yet")
		}
		return nil
	})
	first.Stop()

	// The two clients are apart from here on, so that the one with no watch shows what plain Consul does.
	e2e.Must(t, errors.Join(client.Drop(rig.Filter{From: control.Addr}), control.Drop(rig.Filter{From: client.Addr})))
	moved := w.Servers(args...)
	for i, n := range old {
		n.Kill()
		e2e.Must(t, errors.Join(os.Remove(n.Path("data/serf/local.snapshot")), os.Rename(n.DataDir, moved[i].DataDir)))
	}
	stranger := w.SoleServer(args...)
	watch := client.Tool(nil, "watch", "--interval=1s", "--listen=:9501").WaitLog("not joining the agent to a peer").
		WaitLog("code=no-servers")
	client.DoctorSays(78, "it knows no server")
	if members, err := stranger.API().Agent().Members(false); err != nil || len(members) != 1 {
		t.Fatalf("the stranger has %d members (%v)", len(members), err)
	}

	watch.Stop()
	w.Publish(moved...)
	for _, n := range moved {
		n.Plain()
	}
	w.WaitJoined(moved...)
	// Its pauses are long enough for the count of looks to be exact.
	watch = client.Tool(nil, "watch", "--interval=3s", "--listen=:9501", "--log-level=debug").
		WaitLog("joined the agent to a peer")
	if before, _, _ := strings.Cut(watch.Output(), "joined the agent"); strings.Count(before, "looking") != 2 {
		t.Errorf("it was not back at the second look:\n%s", watch.Output())
	}
	metricsSay(client, "consul_init_rejoins_total 1")
	watch.WaitLog("cleared: cluster: worker-1 reaches no server")
	_, err := client.API().KV().Put(&api.KVPair{Key: "back"}, nil)
	e2e.Must(t, err)
	if leader, _ := control.API().Status().Leader(); leader != "" {
		t.Error("a client with no watch has found the servers too")
	}
}

func TestWatchRejoinsBehindASlowNameserver(t *testing.T) {
	w := e2e.NewWorld(t)
	var servers []*e2e.Node
	for _, name := range []string{"server-0", "server-1"} {
		// The search list comes before this name, as in a pod.
		servers = append(servers, w.Node(name, "-server", "-bootstrap-expect=2", "-retry-join="+e2e.Service+rig.Domain))
	}
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers {
		n.Plain().WaitLog("Synced with")
	}
	w.DNS.Serve(e2e.Delayed(4*time.Second, e2e.Listing(servers...)))
	servers[0].Tool(nil, "watch", "--interval=200ms").WaitLog("joined the agent to a peer")
	w.WaitJoined(servers...)
}

func TestWatchJoinsServersThatDoNotKnowEachOther(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers {
		n.Plain().WaitLog("Synced with")
	}
	w.Publish(servers...)
	passive := servers[1].Tool(nil, "watch", "--interval=200ms", "--rejoin=off", "--listen=:9501").
		WaitLog("code=cluster-split")
	metricsSay(servers[1], `consul_init_finding{code="cluster-split",status="fail"} 1`, "consul_init_rejoins_total 0")
	if page, _ := httpGet(servers[1], 9501, "/debug/pprof/"); !strings.Contains(page, "404") {
		t.Errorf("it serves more than the metrics: %s", page)
	}
	servers[1].Tool(nil, "watch", "--listen=:9501").Exits(64, "--listen", "in use")

	servers[0].Tool(nil, "watch", "--interval=500ms")
	w.WaitHealthy(servers...)
	passive.WaitLog("cleared: ")
	metricsSay(servers[1], "consul_init_fault_tolerance 1", "consul_init_rejoins_total 0")
	servers[1].Kill()
	passive.WaitLog("code=agent-down")
}

func TestWatchCountsNoJoinWhileGossipKeepsTheServersName(t *testing.T) {
	w := e2e.NewWorld(t)
	const quick = `-hcl=gossip_lan { probe_interval = "500ms", suspicion_mult = 2 }`
	server := w.SoleServer(quick)
	client := w.Client("worker-1", quick).Plain()
	w.WaitHealthy(server, client)
	watch := client.Tool(nil, "watch", "--interval=200ms", "--listen=:9501")
	w.Until("the server is on disk", func() error {
		_, err := os.Stat(client.Path("data/consul-init/servers.json"))
		return err
	})

	server = server.Moved()
	e2e.Must(t, os.Remove(server.Path("data/serf/local.snapshot")))
	w.Publish(server.Plain().WaitUp())
	client.WaitLog("Conflicting address for server-0")
	metricsSay(client, "consul_init_rejoins_total 0")

	// Only gossip is judged, since the raft of Consul 1.7 keeps the old address of a sole server.
	client.WaitLog("EventMemberJoin: server-0 " + server.Addr.String())
	metricsSay(client, "consul_init_rejoins_total 1")
	if logged := strings.Count(watch.Output(), "joined the agent to a peer"); logged != 1 {
		t.Errorf("it has logged %d joins", logged)
	}
}
