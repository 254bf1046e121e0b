//go:build linux

package handover

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// With Consul's default timing, followers name a dead leader for longer than a handover takes.
const defaultRaftTiming = "-hcl=performance { raft_multiplier = 5 }"

func seesTheLockFreed(n *e2e.Node) {
	n.T.Helper()
	n.World.Until("the lock is freed", func() error {
		lock, _, err := n.API().KV().Get("lock", &api.QueryOptions{RequireConsistent: true})
		if lock == nil || lock.Session != "" {
			return errors.Join(errors.New("it is held"), err)
		}
		return nil
	})
}

func TestLockOfAHolderThatDiesWithTheLeaderIsFreed(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		servers := w.Formed(e2e.AsPlainConsul, defaultRaftTiming)
		holder := w.Client("web").Plain()
		w.LeaderFirst(servers, holder)
		holder.HoldsServiceAndLock(servers[1])
		servers[0].Kill()
		start(movedAndRefusing(holder))
		seesTheLockFreed(servers[1])
	})
}

// With two of three servers gone, the election cannot wait for a leader.
func TestLockOfAServerThatTheElectionNeedsIsFreed(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		servers := w.Formed(e2e.AsPlainConsul)
		w.LeaderFirst(servers)
		servers[1].HoldsServiceAndLock(servers[2])
		for _, n := range servers[:2] {
			n.Kill()
		}
		next := movedAndRefusing(servers[1])
		w.Publish(next, servers[2])
		// The survivor should win: Consul frees no lock under a leader that has only met the successor.
		for _, n := range []*e2e.Node{next, servers[0]} {
			n.Args = append(slices.Clone(n.Args), "-hcl=performance { raft_multiplier = 10 }")
		}
		start(next)
		servers[0].Plain()
		seesTheLockFreed(servers[2])
	})
}

func TestWipedClientThatDiesWithTheLeaderReturnsInEveryMode(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.AsPlainConsul, defaultRaftTiming)
	modes := []string{"auto", "random", "derive", "off"}
	var clients []*e2e.Node
	for _, mode := range slices.Concat(modes, modes) {
		clients = append(clients, w.Client(fmt.Sprint(mode, "-", len(clients))).Plain())
	}
	w.LeaderFirst(servers, clients...)
	servers[0].Kill()
	for i, n := range clients {
		n.Wiped()
		if i < len(modes) {
			clients[i] = n.WithEmptyDataDir().Moved()
		}
	}
	for i, n := range clients {
		n.Run("--node-id-mode=" + modes[i%len(modes)])
	}
	for _, n := range clients {
		n.WaitLog(handedOver)
	}
	w.WaitJoined(slices.Concat(servers[1:], clients)...)
	nobodyRefused(w, servers[1:]...)
}

func TestNewIDAfterALeaveThatNoLeaderSaw(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.AsPlainConsul, defaultRaftTiming)
	client := w.Client("web").Plain()
	w.LeaderFirst(servers, client)
	servers[0].Kill()
	client.Signal(syscall.SIGTERM)
	for _, n := range servers[1:] {
		n.WaitLog("EventMemberLeave: web")
	}
	next := client.Wiped().WithEmptyDataDir().Moved().Run().WaitLog("waiting for a leader")
	w.WaitJoined(servers[1], servers[2], next)
	nobodyRefused(w, servers[1:]...)
}

func TestAutoEncryptClientFindsTheLeaderByGossip(t *testing.T) {
	w := e2e.NewWorld(t)
	s := w.Secured()
	verifies := fmt.Sprintf("-hcl=ca_file = %q\nverify_outgoing = true\nverify_server_hostname = true", s.CA)
	servers := w.Formed(e2e.AsPlainConsul, verifies, defaultRaftTiming,
		fmt.Sprintf("-hcl=cert_file = %q\nkey_file = %q\nverify_incoming_rpc = true\n"+
			"auto_encrypt { allow_tls = true }\nconnect { enabled = true }", s.Cert, s.Key))
	holder := w.Client("web", verifies, "-hcl=auto_encrypt { tls = true }", "-retry-join="+servers[0].Addr.String())
	holder.Plain()
	w.LeaderFirst(servers, holder)
	holder.HoldsServiceAndLock(servers[1])
	servers[0].Kill()
	next := movedAndRefusing(holder).Run().WaitLog("waiting for a leader").WaitLog(handedOver)
	seesTheLockFreed(servers[1])
	w.WaitJoined(servers[1], servers[2], next)
}

// Its old address is silent, so it starts with no proof, and the survivor shuts it out.
func TestFollowUpHandsOverForAServerThatTheElectionNeeds(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.AsPlainConsul)
	w.LeaderFirst(servers)
	servers[0].Kill()
	next := servers[1].Moved()
	w.Publish(next, servers[2])
	next.Run().WaitLog("so it starts at once").WaitUp().WaitLog(handedOver)
	takesAWrite(servers[2], servers[0])
}

// takesAWrite is for a cluster in which one voter has moved, and another is down.
func takesAWrite(n, down *e2e.Node) {
	n.T.Helper()
	// An old Consul's leader removes a voter in order to change its address, and so loses its quorum.
	if e2e.OldConsul {
		down.Plain()
	}
	n.World.Until("a write succeeds", func() error {
		_, err := n.API().KV().Put(&api.KVPair{Key: "again"}, nil)
		return err
	})
}

func TestReadReplicasDoNotHoldBackANeededVoter(t *testing.T) {
	w := e2e.NewWorld(t)
	// Only Consul Enterprise never promotes a replica. Here autopilot is too slow to.
	const promotesNobody = `-hcl=autopilot { server_stabilization_time = "1h" }`
	servers := w.Formed(e2e.AsPlainConsul, promotesNobody)
	var replicas []*e2e.Node
	for _, name := range []string{"replica-0", "replica-1"} {
		replicas = append(replicas, w.Client(name, "-server", "-non-voting-server", promotesNobody).Plain())
	}
	w.WaitJoined(slices.Concat(servers, replicas)...)

	// One voter and two replicas are left: three of five servers, and no quorum.
	cluster, err := rig.Survey(e2e.APIs(slices.Concat(servers, replicas))...)
	e2e.Must(t, err)
	i := slices.IndexFunc(servers, func(n *e2e.Node) bool { return n.Name == cluster.Leader })
	servers[i].Kill()
	next := movedAndRefusing(servers[(i+1)%3])
	survivor := servers[(i+2)%3]
	w.Publish(next, survivor)
	next.Run().WaitLog(handedOver).WaitUp()
	if next.Logged("waiting for a leader") {
		t.Error("it waited for an election that needs it")
	}
	takesAWrite(survivor, servers[i])
}
