//go:build linux

package doctor

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// withOddOne starts three servers, the last with a setting of its own.
func withOddOne(d *e2e.Deployment, key string, value any) []*e2e.Pod {
	servers := d.AddServers("server", 3)
	if key == "encrypt" && d.Key == "" {
		d.Key = rig.NewKey(32)
		servers[0].Settings[key] = d.Key
		servers[1].Settings[key] = d.Key
	}
	servers[2].Settings[key] = value
	d.PublishPods(servers...)
	d.Start(servers...)
	return servers
}

func TestDoctorExpectationsDiffer(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := withOddOne(d, "bootstrap_expect", 5)
		cures(servers[0],
			waitDiagnosis(servers[0], "expect-mismatch", "server-0 has 3, server-1 has 3 and server-2 has 5"))
	})
}

func TestDoctorOtherDatacenter(t *testing.T) {
	usuallySecured(t, func(d *e2e.Deployment) {
		servers := withOddOne(d, "datacenter", "dc2")
		words := fmt.Sprintf("server-2 (%v) is in datacenter dc2", servers[2].Addr)
		waitDiagnosis(servers[2], "datacenter-mismatch", words)
		cures(servers[0], waitDiagnosis(servers[0], "datacenter-mismatch", words))
	})
}

func TestDoctorOtherKey(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := withOddOne(d, "encrypt", rig.NewKey(32))
		waitDiagnosis(servers[2], "key-mismatch", "this agent, server-2")
		cures(servers[0],
			waitDiagnosis(servers[0], "key-mismatch", servers[2].Addr.String()+" does not share the gossip key"))
	})
}

func TestDoctorExpiredCertificates(t *testing.T) {
	onlySecured(t, func(d *e2e.Deployment) {
		servers := d.AddServers("server", 3)
		expiry := time.Now().AddDate(0, 0, -3)
		for _, s := range servers {
			s.Certify("server", expiry)
		}
		d.PublishPods(servers...)
		d.Start(servers...)
		date := " expired on " + expiry.UTC().Format(time.DateOnly)
		cures(servers[0], waitDiagnosis(servers[0], "tls-expiry", "server-0"+date, "server-1"+date, "server-2"+date))
	})
}

func TestDoctorCertificateOfAClient(t *testing.T) {
	onlySecured(t, func(d *e2e.Deployment) {
		servers := d.AddServers("server", 3)
		servers[2].Certify("client", time.Now().AddDate(1, 0, 0))
		d.PublishPods(servers...)
		d.Start(servers...)
		cures(servers[0],
			waitDiagnosis(servers[0], "tls-rejected", "refuses the certificate of server-2", "client.dc1.consul",
				"server.dc1.consul"))
	})
}

func TestDoctorWarnsOfAKeyThatAnyoneCanRead(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer("-encrypt=" + e2e.Key32)
	if rings, err := server.API().Operator().KeyringList(nil); err != nil || rings[0].Keys[e2e.Key32] == 0 {
		t.Fatalf("another host cannot read the key: %v", err)
	}
	server.DoctorSays(0, "can read the gossip key")
	server.Stop()
	server.Args = append(server.Args, "-client=127.0.0.1")
	server.Plain().WaitUp()
	w.RepeatUntil(0, func() *e2e.Node { return server.Tool(nil, "doctor", "--strict") })
}

func TestDoctorComparesAutopilotWithTheConfig(t *testing.T) {
	d := e2e.NewDeployment(e2e.NewWorld(t), false)
	server := d.FormedOf("server", 1)[0]
	server.Settings["autopilot"] = e2e.Settings{"server_stabilization_time": "1000ms"}
	server.Configure().ShellUntil(0, "consul-init doctor --strict")
	server.Settings["autopilot"] = e2e.Settings{
		"server_stabilization_time": "3s",
		"last_contact_threshold":    "1s",
		"min_quorum":                3,
		"max_trailing_logs":         500,
		"cleanup_dead_servers":      false,
	}
	server.Configure().
		ShellUntil(0, "consul-init doctor --format=json > report.json; cat report.json", "autopilot-differs",
			"min_quorum is 3 in the config and 0 in the cluster")
	var report diagnosis.Report
	e2e.Must(t, json.Unmarshal([]byte(server.ReadFile("report.json")), &report))
	server.Shell(report.Fix[0].Commands[0]).Exits(0)
	server.ShellUntil(0, "consul-init doctor --strict")
}

func TestLeadershipThatIsGivenUpAtOnce(t *testing.T) {
	t.Parallel()
	const router = `-hcl=config_entries { bootstrap = [
		{ kind = "service-router", name = "web", routes = [{ match { http { path_prefix = "/" } } }] }
	] }`
	for _, count := range []int{1, 3} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			w := e2e.NewWorld(t)
			servers := w.Servers(router, fmt.Sprint("-bootstrap-expect=", count))[:count]
			w.Publish(servers...)
			for _, n := range servers {
				n.Plain()
			}
			servers[0].WaitUp().WaitLog("leader")
			servers[0].IsBroken("(leader-unsteady)", "config_entries.bootstrap")
			servers[0].Tool(nil, "doctor").Exits(78)
			servers[0].Tool(nil, "probe", "--voter", "--timeout=2s").Exits(1)
			servers[0].Tool(nil, "wait", "--timeout=2s").Exits(69, "no leader within")
		})
	}
}
