//go:build linux

package doctor

import (
	"fmt"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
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
		report := waitDiagnosis(servers[0], "cluster-split", "3 groups", "server-1 knows no other server")
		servers[0].Tool(nil, "probe", e2e.ProbeTimeout).Exits(1, "knows no leader", "consul-init doctor")
		waiting := servers[1].Tool(nil, "wait").WaitLog("the servers are in 3 groups")
		cures(servers[0], report)
		waiting.Exits(0, "has a leader")
	})
}

func TestDoctorTwoHalves(t *testing.T) {
	usuallySecured(t, func(d *e2e.Deployment) {
		east := d.FormedOf("east", 2)
		west := d.FormedOf("west", 2)
		west[0].Shell("for i in 1 2 3 4 5 6 7 8; do consul kv put more/$i; done").Exits(0)
		d.PublishPods(d.Pods...)
		report := waitDiagnosis(east[0], "cluster-split",
			"east-0 and east-1 (led by east-", "west-0 and west-1 (led by west-", "last index")
		if !hasStep(report, diagnosis.Snapshot) || !hasStep(report, diagnosis.Choose) || hasStep(report, diagnosis.Stop) {
			d.T.Error("it does not save both sides and stop")
		}
		east[0].Doctor("--keep=north-0").Exits(64, "is no server of any side")

		// The shorter log is kept.
		cures(east[0], waitKeeping(east[0], "east-1", diagnosis.Empty))
		west[0].Shell("consul kv get kept").Exits(0, "of-east")
		for _, half := range [][]*e2e.Pod{east, west} {
			const inspect = "consul snapshot inspect $(ls %s/*.snap %s/*.snap 2>/dev/null)"
			half[0].Shell(fmt.Sprintf(inspect, half[0].DataDir, half[1].DataDir)).Exits(0)
		}
	})
}

func TestDoctorBesideALeftoverServerDoesNotChoose(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		old := d.FormedOf("old", 2)
		leftover := old[0]
		leftover.Shell("for i in 1 2 3 4 5 6 7 8; do consul kv put more/$i; done").Exits(0)
		old[1].Kill()
		servers := d.FormedOf("server", 3)

		report := waitDiagnosis(leftover, "cluster-split", "keeps old-0 (no leader", "keeps server-0, server-1 and server-2")
		if hasStep(report, diagnosis.Stop) || hasStep(report, diagnosis.Empty) {
			d.T.Error("doctor has chosen")
		}
		followFix(leftover, waitKeeping(leftover, servers[0].Name, diagnosis.Empty))
		leftover.ShellUntil(0, "consul kv get -stale kept", "of-server")
		if !backups(leftover, "raft-*").hold("of-old") {
			d.T.Error("the dropped data is in no copy")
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
		report := waitDiagnosis(servers[0], "cluster-split", "On server-2", "run doctor there")
		if hasStep(report, diagnosis.Choose) {
			d.T.Error("it is taken for another cluster")
		}
		cures(back, waitDiagnosis(back, "cluster-split", "On server-2", "consul join"))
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
		followFix(servers[0],
			waitDiagnosis(servers[0], "cluster-split", "env CONSUL_HTTP_ADDR=https://127.0.0.1:8501 ", "consul join"))
		d.RepeatUntil(0, func() *e2e.Node { return servers[0].Doctor() }, "leads 2 voters")
	})
}
