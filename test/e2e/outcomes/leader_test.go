//go:build linux

package outcomes

import (
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/pki"
	"github.com/consul-init/consul-init/test/rig"
)

const noLeader = "consul_init_has_leader 0"

func TestOutagesAlertFromServersAndClients(t *testing.T) {
	t.Parallel()
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	for name, breaks := range map[string]func(*e2e.Node){
		"the RPC port is dropped": func(n *e2e.Node) {
			e2e.Must(n.T, n.Drop(rig.Filter{Protocol: "tcp", Port: 8300}))
		},
		"certificates name another datacenter": func(n *e2e.Node) {
			n.Args = append(n.Args, e2e.OwnTLSFiles, e2e.MutualTLS)
			n.WithFiles(ca.Issue(pki.Spec{Name: "server.dc2.consul"}).Files(ca))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			servers := w.Servers("-retry-interval=1s")
			client := w.Client("web", "-retry-interval=1s")
			w.Publish(servers...)
			for _, n := range append(servers, client) {
				breaks(n)
				n.Plain()
			}
			for _, server := range servers {
				client.WaitLog("EventMemberJoin: " + server.Name)
			}

			for _, n := range []*e2e.Node{servers[0], client} {
				reports(n, nil, 78, "leader fails")
				watch := n.Watch()
				n.MetricsSay(noLeader)
				watch.Kill()
				n.Alerts("ConsulQuorumLost")
			}
			client.Kill()
			client.Alerts("ConsulOutcomeFails")
		})
	}
}

func TestOneServerWithARefusedCertificate(t *testing.T) {
	t.Parallel()
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	for name, refused := range map[string]pki.Pair{
		"for another datacenter": ca.Issue(pki.Spec{Name: "server.dc2.consul"}),
		"from another CA":        pki.NewCA(pki.Spec{Name: "other CA"}).Issue(pki.Spec{Name: e2e.ServersName}),
	} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			servers := w.Formed(func(n *e2e.Node) {
				n.WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca)).Plain()
			}, e2e.OwnTLSFiles, e2e.MutualTLS, "-hcl=autopilot { min_quorum = 3, server_stabilization_time = \"1s\" }")
			w.LeaderFirst(servers)
			good, bad := servers[0], servers[2]
			bad.Kill()
			bad.WithFiles(refused.Files(ca)).Plain().WaitUp()

			reports(good, nil, 78, "leader works", "fault-tolerance fails", "fail tls-rejected")
			good.Alerts("ConsulNoFaultTolerance")

			wait := good.Tool(nil, "wait", "--can-stop").WaitLog("refuses the certificate of " + bad.Name)
			if wait.Logged("no leader") {
				t.Errorf("there is a leader:\n%s", wait.Output())
			}
		})
	}
}

// limitReads stands in for a Consul with request_limits, at 127.0.0.1:18500. As there, the status calls are exempt.
func limitReads(n *e2e.Node) {
	agent := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:8500"})
	agent.Transport = &http.Transport{DialContext: n.Dial, DisableKeepAlives: true}
	limiter := http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.URL.Path, "/v1/status/") || strings.HasPrefix(request.URL.Path, "/v1/agent/") {
			agent.ServeHTTP(reply, request)
			return
		}
		http.Error(reply, "rate limit exceeded, try a different server", http.StatusTooManyRequests)
	})
	listener := n.Listen(18500)
	go func() { _ = http.Serve(listener, limiter) }() // it ends with the listener
}

func TestARateLimitIsNoOutage(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	limitReads(server)
	limited := []string{"CONSUL_HTTP_ADDR=127.0.0.1:18500"}
	server.Tool(limited, "wait", "--voter").Exits(0)
	server.Tool(limited, "probe", "--voter", e2e.ProbeTimeout).Exits(0)

	server.Watch(slices.Concat([]string{"--", "consul", "agent"}, server.Args, []string{"-http-port=18500"})...)
	metrics := server.MetricsSay(`consul_init_outcome{outcome="member"} 1`)
	if strings.Contains(metrics, "has_leader") || strings.Contains(metrics, `status="fail"`) {
		t.Errorf("the leader is doubted:\n%s", metrics)
	}

	// A client's own limit is real in every version, and refuses the status calls too.
	client := w.Client("web", "-hcl=limits { rpc_rate = 0.001, rpc_max_burst = 20 }").Plain().WaitLog("Synced node info")
	reports(client, nil, 0, "leader not-tried", "429", "dns not-tried")
	client.Tool(nil, "wait").Exits(0)
	client.AlertsNobody()
}
