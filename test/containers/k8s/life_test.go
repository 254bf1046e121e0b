//go:build containers && life

package k8s_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/test/rig"
)

func TestLifeRollouts(t *testing.T) {
	n, page := deployBase(t)
	for i := range 3 {
		n.step(t, fmt.Sprint("rollout ", i+1), rollsSafely(page.Commands(t, "Restart or upgrade the servers")))
	}
	before := n.secret(t, "consul-server-tls", "tls.crt")
	// The clients restart too, and the writer's own is away meanwhile.
	n.step(t, "new certificates", func(t *testing.T, n namespace) { n.roll(t, page.Commands(t, renew)) })
	if served := n.inAgent(t, "consul-server-0", "cat /consul/secrets/tls.crt"); served == before {
		t.Error("the server still has its old certificate")
	}
	n.step(t, "nothing restarted", nothingRestarted)
}

func TestLifeAccidents(t *testing.T) {
	n, page := deployBase(t)
	n.step(t, "the leader is deleted by force", func(t *testing.T, n namespace) {
		n.underWrites(t, func(before rig.Cluster) { n.Run(t, kubectl+"delete pod --force --grace-period=0 "+before.Leader) })
	})
	n.step(t, "the leader crashes", func(t *testing.T, n namespace) {
		n.underWrites(t, func(before rig.Cluster) { n.crash(t, before.Leader) })
	})
	n.step(t, "all servers are deleted", func(t *testing.T, n namespace) {
		result := n.underWrites(t, func(rig.Cluster) { n.Run(t, kubectl+"delete pod "+serverPods) })
		if result.fewestVoters != 3 {
			t.Errorf("raft was down to %d voters", result.fewestVoters)
		}
	})
	n.step(t, "all servers crash", func(t *testing.T, n namespace) {
		n.underWrites(t, func(rig.Cluster) { n.crash(t, slices.Collect(maps.Keys(n.servers(t)))...) })
	})
	n.step(t, "a volume is replaced", func(t *testing.T, n namespace) {
		expectNoOutage(t, n.losingVolumeOf(t, "consul-server-1", func() { n.Run(t, page.Commands(t, replaceVolume)) }))
	})
	n.step(t, "the leader crashes and loses its volume", func(t *testing.T, n namespace) {
		leader := n.awaitHealth(t).Leader
		n.losingVolumeOf(t, leader, func() {
			n.crashWithVolumes(t, leader)
			n.awaitVote(t, leader)
			// If it was back before a new leader saw it fail, the catalog keeps its name for the old ID.
			report, err := n.askDoctor()
			if err == nil && report.Findings[0].Code == finding.NameHeld {
				n.obey(t, report)
			}
		})
	})
	n.step(t, "three to five", scalesTo(5, page.Commands(t, scaleUp)))
	n.step(t, "five to three", scalesTo(3, page.Commands(t, scaleDown)))
}

// crash replaces pods whose agents have no time to leave, as when a node loses power.
func (n namespace) crash(t *testing.T, names ...string) {
	t.Helper()
	if n.node == nil {
		t.Fatal("this test stops processes on the node: unset KUBECONFIG, so that it starts a cluster of its own")
	}
	servers := n.servers(t)
	for _, name := range names {
		n.node.Freeze(t, servers[name].Status.ContainerStatuses[0].ID)
	}
	n.Run(t, kubectl+"delete pod --grace-period=1 "+strings.Join(names, " "))
}

func (n namespace) crashWithVolumes(t *testing.T, names ...string) {
	t.Helper()
	// A claim lasts until its pod is gone.
	n.Run(t, kubectl+"delete persistentvolumeclaim --wait=false data-"+strings.Join(names, " data-"))
	n.crash(t, names...)
}

// losingVolumeOf requires that the server comes back as a new one, which proves that its volume was empty.
func (n namespace) losingVolumeOf(t *testing.T, server string, lose func()) outcome {
	t.Helper()
	result := n.underWrites(t, func(rig.Cluster) { lose() })
	if id := result.after.Members[server].ID; id == result.before.Members[server].ID {
		t.Errorf("%s still has the node ID %s", server, id)
	}
	return result
}

func scalesTo(want int, commands string) func(*testing.T, namespace) {
	return func(t *testing.T, n namespace) {
		expectNoOutage(t, n.underWrites(t, func(rig.Cluster) { n.Run(t, commands) }))
		raft, err := n.agent("consul-server-0").Operator().RaftGetConfiguration(nil)
		if err != nil {
			t.Fatal(err)
		}
		if len(raft.Servers) != want {
			t.Errorf("raft has %d servers, want %d", len(raft.Servers), want)
		}
	}
}

// followerIsAway crashes a follower, and keeps it away until autopilot has had time to remove it.
func followerIsAway(t *testing.T, n namespace) {
	const away = 25 * time.Second
	n.underWrites(t, func(before rig.Cluster) {
		follower := "consul-server-2"
		if before.Leader == follower {
			follower = "consul-server-1"
		}
		n.Run(t, "kubectl cordon node-1")
		n.crash(t, follower)
		time.Sleep(away)
		n.Run(t, "kubectl uncordon node-1")
		back := time.Now()
		n.awaitHealth(t)
		t.Logf("healthy %.0f s after the pod could be scheduled", time.Since(back).Seconds())
	})
}
