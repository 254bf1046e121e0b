//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

func (n *node) get(port int, path string) (string, error) {
	client := http.Client{Transport: &http.Transport{DialContext: n.w.Hub.Dial, DisableKeepAlives: true}}
	reply, err := client.Get(fmt.Sprintf("http://%v:%d%s", n.Addr, port, path))
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return string(body), err
}

func (n *node) metricsSay(words ...string) (text string) {
	n.w.t.Helper()
	n.w.until(fmt.Sprintf("the metrics say %q", words), func() (err error) {
		if text, err = n.get(9501, "/metrics"); !holdsAll(text, words...) {
			return errors.Join(errors.New(text), err)
		}
		return nil
	})
	return text
}

func TestWatchBringsAStrandedClientBack(t *testing.T) {
	w := newWorld(t)
	// Gossip forgets the servers half a minute after it has given them up, which this makes quick.
	args := words("-encrypt="+k32, `-hcl=gossip_lan { probe_interval = "500ms", suspicion_mult = 2 }`)
	old := w.formed(asPlainConsul, args...)
	client, control := w.client("worker-1", args...).plain(), w.client("worker-2", args...).plain()
	w.healthy(append(old, client, control)...)
	first := client.tool(nil, "watch", "--interval=200ms")
	w.until("the servers are on disk", func() error {
		if text, _ := os.ReadFile(client.path("data/consul-init/servers.json")); strings.Count(string(text), `"id"`) < 3 {
			return errors.New("not yet")
		}
		return nil
	})
	first.stop()

	// The two clients are apart from here on, so that the one with no watch shows what plain Consul does.
	must(t, errors.Join(client.Drop(rig.Filter{From: control.Addr}), control.Drop(rig.Filter{From: client.Addr})))
	moved := w.servers(args...)
	for i, n := range old {
		n.Kill()
		must(t, errors.Join(os.Remove(n.path("data/serf/local.snapshot")), os.Rename(n.data, moved[i].data)))
	}
	stranger := w.soleServer(args...)
	watch := client.tool(nil, "watch", "--interval=1s", "--listen=:9501").logs("not joining the agent to a peer").logs("code=no-servers")
	w.until("the client has forgotten its servers", func() error {
		if n := client.tool(nil, "doctor"); w.exitCode(n.Process) != 78 || !n.Logged("it knows no server") {
			time.Sleep(2 * time.Second)
			return errors.New(n.Output())
		}
		return nil
	})
	if members, err := stranger.api().Agent().Members(false); err != nil || len(members) != 1 {
		t.Fatalf("the stranger has %d members (%v)", len(members), err)
	}

	watch.stop()
	w.publish(moved...)
	each(moved, asPlainConsul)
	w.joined(moved...)
	// Its pauses are long enough for the count of looks to be exact.
	watch = client.tool(nil, "watch", "--interval=3s", "--listen=:9501", "--log-level=debug").logs("joined the agent to a peer")
	if before, _, _ := strings.Cut(watch.Output(), "joined the agent"); strings.Count(before, "looking") != 2 {
		t.Errorf("it was not back at the second look:\n%s", watch.Output())
	}
	client.metricsSay("consul_init_rejoins_total 1")
	watch.logs("cleared: cluster: worker-1 reaches no server")
	_, err := client.api().KV().Put(&api.KVPair{Key: "back"}, nil)
	must(t, err)
	if leader, _ := control.api().Status().Leader(); leader != "" {
		t.Error("a client with no watch has found the servers too")
	}
}

func TestWatchRejoinsBehindASlowNameserver(t *testing.T) {
	w := newWorld(t)
	var servers []*node
	for _, name := range []string{"server-0", "server-1"} {
		// The search list comes before this name, as in a pod.
		servers = append(servers, w.node(name, "-server", "-bootstrap-expect=2", "-retry-join="+service+rig.Domain))
	}
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers, func(n *node) { n.plain().logs("Synced with") })
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		time.Sleep(4 * time.Second)
		return listing(servers...)(q)
	})
	servers[0].tool(nil, "watch", "--interval=200ms").logs("joined the agent to a peer")
	w.joined(servers...)
}

func TestWatchJoinsServersThatDoNotKnowEachOther(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers, func(n *node) { n.plain().logs("Synced with") })
	w.publish(servers...)
	passive := servers[1].tool(nil, "watch", "--interval=200ms", "--rejoin=off", "--listen=:9501").logs("code=cluster-split")
	servers[1].metricsSay(`consul_init_finding{code="cluster-split",status="fail"} 1`, "consul_init_rejoins_total 0")
	if page, _ := servers[1].get(9501, "/debug/pprof/"); !strings.Contains(page, "404") {
		t.Errorf("it serves more than the metrics: %s", page)
	}
	servers[1].tool(nil, "watch", "--listen=:9501").exits(64, "--listen", "in use")

	servers[0].tool(nil, "watch", "--interval=500ms")
	w.healthy(servers...)
	passive.logs("cleared: ")
	servers[1].metricsSay("consul_init_fault_tolerance 1", "consul_init_rejoins_total 0")
	servers[1].Kill()
	passive.logs("code=agent-down")
}
