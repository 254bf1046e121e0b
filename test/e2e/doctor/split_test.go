//go:build linux

package doctor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestDoctorEachJoinedItself(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.AddServers("server", 3)
		d.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
		d.Start(servers...)
		for _, s := range servers {
			s.WaitLog("Synced with")
		}
		d.PublishPods(servers...)
		printed := waitDiagnosis(servers[0], "cluster-split", "3 groups", "server-1 knows no other server")
		servers[0].Tool(nil, "probe", e2e.ProbeTimeout).Exits(1, "knows no leader", "consul-init doctor")
		waiting := servers[1].Tool(nil, "wait").WaitLog("the servers are in 3 groups")
		cures(servers[0], printed)
		waiting.Exits(0, "has a leader")
	})
}

func TestDoctorTwoHalves(t *testing.T) {
	usuallySecured(t, func(d *e2e.Deployment) {
		halves := map[string][]*e2e.Pod{"east": d.FormedOf("east", 2), "west": d.FormedOf("west", 2)}
		halves["west"][0].Shell("for i in 1 2 3 4 5 6 7 8; do consul kv put more/$i; done").Exits(0)
		d.PublishPods(d.Pods...)
		printed := waitDiagnosis(halves["east"][0], "cluster-split", "east-0 and east-1 (led by east-",
			"west-0 and west-1 (led by west-", "last index", "take a snapshot", "1. DATA CAN BE LOST")
		cures(halves["east"][0], printed)
		_, kept, _ := strings.Cut(printed, "keep the data of ")
		halves["east"][0].Shell("consul kv get kept").Exits(0, "of-"+kept[:len("east")])
		for _, half := range halves {
			half[0].Shell(fmt.Sprintf("consul snapshot inspect $(ls %s/*.snap %s/*.snap 2>/dev/null)",
				half[0].DataDir, half[1].DataDir)).Exits(0)
		}
	})
}

func TestDoctorBackWithOldPeers(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		old := d.FormedOf("server", 3)
		old[2].Kill()
		loses(old[0], old[2])
		servers := []*e2e.Pod{old[0].MovedTo("server-0", true), old[1].MovedTo("server-1", true)}
		d.PublishPods(servers...)
		d.Start(servers...)
		// Raft takes their new addresses only once a third server votes.
		servers = append(servers, d.AddPod("server-3", e2e.Settings{"server": true}))
		d.Start(servers[2])
		d.WaitHealthyPods(servers...)
		back := old[2].MovedTo("server-2", true)
		d.PublishPods(back)
		d.Start(back)
		back.WaitLog("Synced with")
		d.PublishPods(append(servers, back)...)
		printed := waitDiagnosis(servers[0], "cluster-split", "On server-2", "run doctor there")
		if strings.Contains(printed, "DATA CAN BE LOST") {
			d.T.Error("it is taken for another cluster")
		}
		cures(back, waitDiagnosis(back, "cluster-split", "1. On server-2", "consul join"))
	})
}

// There are no ACLs, so the fix is a command that must find its way to the agent.
func TestDoctorHTTPSOnly(t *testing.T) {
	onlySecured(t, func(d *e2e.Deployment) {
		servers := d.AddServers("server", 2)
		for _, s := range servers {
			delete(s.Settings, "acl")
			s.Settings["ports"] = e2e.Settings{"http": -1, "https": 8501}
		}
		d.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
		d.Start(servers...)
		for _, s := range servers {
			s.WaitLog("Synced with")
		}
		d.PublishPods(servers...)
		followPrinted(d,
			waitDiagnosis(servers[0], "cluster-split", "env CONSUL_HTTP_ADDR=https://127.0.0.1:8501 ", "consul join"))
		d.RepeatUntil(0, func() *e2e.Node { return servers[0].Doctor() }, "leads 2 voters")
	})
}
