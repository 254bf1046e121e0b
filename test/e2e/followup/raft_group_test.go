//go:build linux

package followup

import (
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// killedWithMemories returns three servers that remember each other, under a name that no longer resolves.
func killedWithMemories(w *e2e.World) []*e2e.Node {
	w.T.Helper()
	servers := w.Formed(e2e.UnderRun)
	servers[0].Stores("ours")
	for i, n := range servers {
		n.Remembers(servers[(i+1)%3])
		n.Remembers(servers[(i+2)%3])
	}
	w.Publish()
	for _, n := range servers {
		n.Kill()
	}
	return servers
}

// startsAlone starts plain Consul, and waits until it has given its snapshot's peers up.
func startsAlone(n *e2e.Node) {
	n.T.Helper()
	n.Plain().WaitLog("Failed to re-join any previously known node")
}

// recoversAlone makes a stopped server a cluster of one, with the data that it has.
func recoversAlone(n *e2e.Node) {
	n.T.Helper()
	peers, err := json.Marshal([]map[string]string{{
		"id":      n.ReadFile("data/node-id"),
		"address": n.Addr.String() + ":8300",
	}})
	e2e.Must(n.T, err)
	n.WriteFile("data/raft/peers.json", string(peers))
	e2e.Must(n.T, os.Remove(n.Path("data/serf/local.snapshot")))
}

// Consul's own rejoin stops at the first peer that answers.
func TestServersOfOneRaftGroupAreJoinedWithoutDNS(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := killedWithMemories(w)
	startsAlone(servers[0])
	e2e.Must(t, servers[0].Drop(rig.Filter{From: servers[1].Addr}))
	startsAlone(servers[1])
	servers[2].Run().WaitLog("Re-joined to previously known node").WaitLog("joined the agent to a peer")
	e2e.Must(t, servers[0].DropNothing())
	w.WaitHealthy(servers...)
	servers[0].HoldsOnly("ours")
}

func TestAFormerServersAddressLeadsToNoOtherRaftGroup(t *testing.T) {
	for name, successor := range map[string]func(*e2e.Node){
		"an empty server": func(n *e2e.Node) {
			e2e.Must(n.T, os.RemoveAll(n.DataDir))
			n.Plain().WaitUp()
		},
		"the server, forked": func(n *e2e.Node) {
			recoversAlone(n)
			n.Plain().Stores("theirs")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := e2e.NewWorld(t)
			servers := killedWithMemories(w)
			successor(servers[0])
			// Consul's own rejoin would take any agent there, so only consul-init gets to read the snapshot.
			// The gate would hold this server beside an empty one, and it is the follow-up that is on trial.
			servers[1].Run("--min-peers=1", "--skip=cluster").WaitLog("peers missing")
			e2e.Must(t, os.Remove(servers[1].Path("data/serf/local.snapshot")))
			w.Publish(servers[2])
			servers[1].WaitLog("not joining the agent to a peer: peer=" + servers[0].Addr.String())
			servers[0].IsAlone()
		})
	}
}

// Consul does not redial a member that has left, so nothing but a join would merge the two.
func TestAFollowUpJoinsNoTwoLeadersThoughOneListsTheOther(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun)
	fork := servers[0]
	fork.Stop()
	servers[1].WaitLog("EventMemberFailed: " + fork.Name)
	e2e.Must(t, servers[1].API().Agent().ForceLeave(fork.Name))
	for _, n := range servers[1:] {
		n.WaitLog("EventMemberLeave")
	}
	servers[1].Stores("ours")
	recoversAlone(fork)
	// Gossip and raft go on calling for a while.
	e2e.Must(t, errors.Join(fork.Drop(rig.Filter{Protocol: "udp", Port: 8301}),
		fork.Drop(rig.Filter{Protocol: "tcp", Port: 8300})))
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	fork.Run().Stores("theirs")
	w.Publish(servers...)
	fork.WaitLog("it belongs to another cluster").IsAlone()
	fork.HoldsOnly("theirs")
	servers[1].HoldsOnly("ours")
}
