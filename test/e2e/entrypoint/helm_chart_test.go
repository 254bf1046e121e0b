//go:build linux

package entrypoint

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

const chartService = "shop-consul-server.infra.svc"

// forThisConsul drops the one key of the chart that old versions do not know.
func forThisConsul(text string) string {
	if e2e.OldConsul {
		return strings.NewReplacer(`, "grpc_tls": -1`, "", ", grpc_tls = -1", "").Replace(text)
	}
	return text
}

// chartPod has the chart's directories. Its config directory is a ConfigMap mount.
func chartPod(w *e2e.World, name, config string) container {
	c := newContainer(w, stayRoot)
	e2e.Must(w.T, c.Do(func() error { return syscall.Sethostname([]byte(name)) }))
	c.WriteFile("config/..2026_01_01/pod.json", config)
	c.WriteFile("extra-config/extra-from-values.json", "{}")
	e2e.Must(w.T,
		errors.Join(os.Symlink("..2026_01_01", c.Path("config/..data")),
			os.Symlink("..data/pod.json", c.Path("config/pod.json"))))
	return c
}

func chartServer(w *e2e.World, i int, key string) container {
	c := chartPod(w, fmt.Sprint("shop-consul-server-", i), forThisConsul(`{
		"server": true, "bootstrap_expect": 3, "datacenter": "dc1", "domain": "consul",
		"data_dir": "data", "bind_addr": "0.0.0.0", "client_addr": "0.0.0.0",
		"retry_join": ["shop-consul-server.infra.svc:8301"],
		"ports": {"serf_lan": 8301, "grpc": 8502, "grpc_tls": -1},
		"connect": {"enabled": true},
		"recursors": []
	}`))
	c.Args = []string{
		"-advertise=" + c.Addr.String(), "-config-dir=config", "-encrypt=" + key, "-config-dir=extra-config",
	}
	return c
}

func chartClient(w *e2e.World, name, key string) container {
	c := chartPod(w, "shop-consul-client-x7k2p", "{}")
	c.Args = []string{
		"-node=" + name, "-advertise=" + c.Addr.String(), "-bind=0.0.0.0", "-client=0.0.0.0",
		"-node-meta=host-ip:10.0.3.17", "-node-meta=pod-name:shop-consul-client-x7k2p",
		"-hcl=leave_on_terminate = true", "-disable-host-node-id=false",
		forThisConsul("-hcl=ports { grpc = 8502, grpc_tls = -1 }"),
		"-config-dir=config", "-datacenter=dc1", "-data-dir=data", "-encrypt=" + key,
		"-retry-join=shop-consul-server-0." + chartService + ":8301",
		"-retry-join=shop-consul-server-1." + chartService + ":8301",
		"-retry-join=shop-consul-server-2." + chartService + ":8301",
		"-config-dir=extra-config", "-domain=consul",
	}
	return c
}

func TestHelmChartCommandLines(t *testing.T) {
	w := e2e.NewWorld(t)
	key := rig.NewKey(32)
	ways := []func(container){
		func(c container) { c.Run() },
		func(c container) { c.enter(append([]string{"consul", "agent"}, c.Args...)...) },
		func(c container) { c.Prepare().Exits(0).Plain("-config-file=" + c.ConfigPath()) },
	}
	var pods []container
	var addrs []netip.Addr
	for i := range ways {
		pods = append(pods, chartServer(w, i, key))
		addrs = append(addrs, pods[i].Addr)
	}
	// Only one of the client's three names resolves.
	w.DNS.Serve(rig.Names(map[string][]netip.Addr{
		chartService + ".cluster.local": addrs, "shop-consul-server-1." + chartService + ".cluster.local": addrs[1:2],
	}))
	for i, start := range ways {
		pods[i].DrawsNoWarning()
		start(pods[i])
	}
	for i, start := range ways {
		client := chartClient(w, fmt.Sprintf("ip-10-0-3-%d.ec2.internal", 17+i), key)
		report, printed := client.Check()
		if !report.OK || report.NodeID.Origin != "derived" || strings.Contains(printed, key) {
			t.Fatalf("the client's check says:\n%s", printed)
		}
		start(client)
		pods = append(pods, client)
	}
	var all []*e2e.Node
	for _, pod := range pods {
		all = append(all, pod.Node)
	}
	w.WaitHealthy(all...)
	for _, n := range all {
		// Proof overtakes a streak that takes over a second.
		if !strings.Contains(n.Logs(), "peers are steady") && !strings.Contains(n.Logs(), e2e.PeerAnswered) {
			t.Errorf("the gate of %v did not open by itself", n.Addr)
		}
	}
}
