//go:build linux

package doctor

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// recovers heals a cluster in which only holder has data.
func recovers(holder, asked *e2e.Pod, gone ...*e2e.Pod) {
	words := []string{holder.Name + " holds the data", "DATA CAN BE LOST"}
	for _, p := range gone {
		words = append(words, p.Addr.String()+":8300")
	}
	report := waitDiagnosis(asked, "raft-stale-peers", words...)
	holder.World.RepeatUntil(0, func() *e2e.Node {
		return holder.Doctor("--peers-json")
	}, holder.Addr.String()+":8300", strings.TrimSpace(holder.ReadFile("data/node-id")))
	cures(asked, report)
	asked.Shell("consul kv get kept").Exits(0, "server")
}

func TestDoctorLostVolumes(t *testing.T) {
	usuallySecured(t, func(d *e2e.Deployment) {
		old := d.FormedOf("server", 3)
		servers := []*e2e.Pod{old[0], old[1].MovedTo("server-1", false), old[2].MovedTo("server-2", false)}
		d.PublishPods(servers...)
		e2e.Must(d.T, errors.Join(old[1].Unplug(), old[2].Unplug()))
		// While gossip still takes them for alive, the diagnosis may change.
		printed := old[0].Doctor().Exits(78).Output()
		if !e2e.HoldsAll(printed, "run doctor again") || strings.Contains(printed, "not known") {
			d.T.Errorf("it does not say when to ask again:\n%s", printed)
		}
		// Restarted, the survivor does not hold the two names for a minute.
		old[0].Kill()
		d.Start(servers...)
		recovers(old[0], old[0], old[1:]...)
	})
}

// Raft asks for votes by address, so the empty servers elect the survivor, and no recovery is needed.
func TestDoctorLostVolumesAtTheOldAddresses(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 3)
		// The leader replaces the second old ID only once the first new server votes.
		servers[0].Shell("consul operator autopilot set-config -server-stabilization-time=1h").Exits(0)
		for _, p := range servers[1:] {
			p.Kill()
		}
		for _, p := range servers[1:] {
			e2e.Must(d.T, os.RemoveAll(p.DataDir))
		}
		d.Start(servers[1:]...)

		report := waitDiagnosis(servers[0], "no-fault-tolerance", "came back empty at", "replaces the IDs by itself")
		if text := textOf(report); strings.Contains(text, "config_entries") || strings.Contains(text, "full disk") {
			d.T.Error("another cause is blamed")
		}
		servers[0].ShellUntil(0, "consul operator autopilot set-config -server-stabilization-time=1s")
		cures(servers[0], report)
		servers[1].Shell("consul kv get kept").Exits(0, "of-server")
	})
}

// The leader will not take the old ID's vote, which is one of two.
func TestDoctorLostVolumeOfOneOfTwoVoters(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 2)
		oldID := strings.TrimSpace(servers[1].ReadFile("data/node-id"))
		servers[1].Kill()
		e2e.Must(d.T, os.RemoveAll(servers[1].DataDir))
		d.Start(servers[1])
		if !e2e.OldConsul { // that one does take it
			followFix(servers[0], waitDiagnosis(servers[0], "no-fault-tolerance", "remove-peer -id="+oldID))
		}
		servers[1].ShellUntil(0, "consul-init probe --voter")
	})
}

func TestDoctorRedeploy(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		old := d.FormedOf("server", 3)
		servers := []*e2e.Pod{
			old[0].MovedTo("next-0", false), old[1].MovedTo("next-1", true), old[2].MovedTo("next-2", false),
		}
		d.PublishPods(servers...)
		d.Start(servers...)
		recovers(servers[1], servers[0], old[0], old[2])
	})
}

func TestDoctorMerelyStopped(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 3)
		for _, n := range e2e.NodesOf(servers[1:]...) {
			n.Kill()
		}
		report := waitDiagnosis(servers[0], "too-few-servers", "needs 2 of the 3 voters")
		if hasStep(report, diagnosis.Recover) || !hasStep(report, diagnosis.BringBack) {
			d.T.Error("it does not just bring the two back")
		}
		servers[0].Doctor("--peers-json").Exits(78, "peers.json is not the cure")
		cures(servers[0], report)
		for _, p := range servers {
			if !backups(p, "raft-*").hold(p.Marker) {
				d.T.Errorf("no copy of the log of %s was made", p.Name)
			}
		}
	})
}

// loses waits until raft has removed a server that is down.
func loses(p *e2e.Pod, gone *e2e.Pod) {
	p.ShellUntil(0, "peers=$(consul operator raft list-peers); ! echo $peers | grep "+gone.Addr.String())
}

func TestDoctorRemovedSurvivor(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		old := d.FormedOf("server", 3)
		old[2].Kill()
		loses(old[0], old[2])
		servers := []*e2e.Pod{old[0].MovedTo("next-0", false), old[1].MovedTo("next-1", false), old[2]}
		// Its raft log may end before its removal, or with it.
		d.PublishPods(servers...)
		d.Start(servers...)
		waitDiagnosis(old[2], "raft-stale-peers", "server-2 has heard from no leader since it started")
		recovers(old[2], old[2], old[:2]...)
	})
}

func TestDoctorAllLeft(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 3)
		for i, s := range servers {
			s.ShellUntil(0, "consul kv put more")
			s.Shell("consul leave")
			s.Exits(0)
			if i < 2 {
				loses(servers[2], s)
			}
		}
		d.Start(servers[:2]...)
		// Which of the two has the newer log says where to ask.
		servers[0].ShellUntil(78, "consul-init doctor", servers[2].Addr.String())
		cures(servers[1], waitDiagnosis(servers[1], "too-few-servers", "nothing answers for "+servers[2].Addr.String()))
		servers[0].Shell("consul kv get kept").Exits(0, "of-server")
	})
}

// The leader logs its own removal, which the only other voter never gets.
func TestDoctorLeftAlone(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.AddServers("server", 3)
		for _, s := range servers {
			// With Consul's default timing, a leader outlasts its quorum by 2.5 s.
			s.Args = append(s.Args, "-hcl=performance { raft_multiplier = 5 }")
		}
		d.Form("server", servers)
		servers[2].Shell("consul leave")
		servers[2].Exits(0)
		leader := servers[0]
		voter := servers[1]
		loses(leader, servers[2])
		leader.ShellUntil(0, "consul kv put reaches-both")
		if leader.Try("consul info | grep 'leader = true'") != nil {
			leader, voter = voter, leader
		}
		voter.Kill()
		_ = leader.AdminAPI().Agent().Leave() // it may end before it answers
		leader.StopIfUp()
		for _, s := range servers {
			s.Args = s.Args[:len(s.Args)-1]
		}
		d.Start(leader, voter)
		if e2e.OldConsul { // there the leaver stands once more, to commit its removal
			voter.ShellUntil(0, "consul kv put by-itself")
		} else {
			report := waitDiagnosis(voter, "raft-stale-peers", "they disagree on who votes", "DATA CAN BE LOST",
				"Wait 15 s")
			voter.Doctor("--peers-json").Exits(78, leader.Name)
			d.Start(servers[2])
			cures(voter, report)
		}
		voter.Shell("consul kv get kept").Exits(0, "of-server")
	})
}

func TestDoctorWipedSeed(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 3)
		seed := servers[0].MovedTo("server-0", false)
		delete(seed.Settings, "retry_join")
		d.Start(seed)
		waitDiagnosis(seed, "too-few-servers", "only server-0 can be seen from here", "run doctor beside one of them")
	})
}

func TestDoctorNeverStarted(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.AddServers("server", 3)
		for _, s := range servers {
			s.Settings["retry_join"] = []string{"server-0.consul", "server-1.consul", "server-2.consul"}
		}
		d.DNS.Serve(rig.Names(map[string][]netip.Addr{
			"server-0.consul" + rig.Domain: {servers[0].Addr},
			"server-1.consul" + rig.Domain: {servers[1].Addr},
		}))
		d.Start(servers[:2]...)
		cures(servers[0],
			waitDiagnosis(servers[0], "too-few-servers", "3 servers are expected", "server-2.consul does not resolve"))
	})
}

func TestDoctorNotYetAVoter(t *testing.T) {
	usuallySecured(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 2)
		stabilize := func(after string) {
			servers[0].Shell("consul operator autopilot set-config -server-stabilization-time=" + after).Exits(0)
		}
		stabilize("1h")
		late := d.AddPod("server-2", e2e.Settings{"server": true})
		d.Start(late)
		report := waitDiagnosis(servers[0], "no-fault-tolerance", "non-voter",
			"server-2 ("+late.Addr.String()+") does not vote yet", "Stop no other server now")
		d.RepeatUntil(1, func() *e2e.Node {
			return late.Tool(nil, "probe", "--voter", e2e.ProbeTimeout)
		}, "autopilot has not promoted it")
		stabilize("1s") // the hour is over
		cures(servers[0], report)
		d.RepeatUntil(0, func() *e2e.Node { return late.Tool(nil, "probe", "--voter", e2e.ProbeTimeout) })
	})
}

func TestAClientInAServersPlace(t *testing.T) {
	w := e2e.NewWorld(t)
	agents := w.Servers("-retry-interval=1s")
	agents[2] = w.Client("third", "-retry-interval=1s")
	w.Publish(agents...)
	for _, n := range agents {
		n.Plain()
	}
	agents[0].IsBroken("(too-few-servers)",
		fmt.Sprintf("third (%v) of the join entries is a client", agents[2].Addr), "server = true")
}
