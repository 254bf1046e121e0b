//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

// killedWithMemories returns three servers that remember each other, under a name that no longer resolves.
func (w *world) killedWithMemories() []*node {
	w.t.Helper()
	servers := w.formed(underRun)
	servers[0].stores("ours")
	for i, n := range servers {
		n.remembers(servers[(i+1)%3])
		n.remembers(servers[(i+2)%3])
	}
	w.publish()
	each(servers, (*node).Kill)
	return servers
}

// startsAlone starts plain Consul, and waits until it has given its snapshot's peers up.
func (n *node) startsAlone() {
	n.w.t.Helper()
	n.plain().logs("Failed to re-join any previously known node")
}

// recoversAlone makes a stopped server a cluster of one, with the data that it has.
func (n *node) recoversAlone() {
	n.w.t.Helper()
	peers, err := json.Marshal([]map[string]string{{"id": n.read("data/node-id"), "address": n.Addr.String() + ":8300"}})
	must(n.w.t, err)
	n.write("data/raft/peers.json", string(peers))
	must(n.w.t, os.Remove(n.path("data/serf/local.snapshot")))
}

// Consul's own rejoin stops at the first peer that answers.
func TestServersOfOneRaftGroupAreJoinedWithoutDNS(t *testing.T) {
	w := newWorld(t)
	servers := w.killedWithMemories()
	servers[0].startsAlone()
	must(t, servers[0].Drop(rig.Filter{From: servers[1].Addr}))
	servers[1].startsAlone()
	servers[2].run().logs("Re-joined to previously known node").logs("joined the agent to a peer")
	must(t, servers[0].DropNothing())
	w.healthy(servers...)
	servers[0].holdsOnly("ours")
}

func TestAFormerServersAddressLeadsToNoOtherRaftGroup(t *testing.T) {
	for name, successor := range map[string]func(*node){
		"an empty server":    func(n *node) { must(n.w.t, os.RemoveAll(n.data)); n.plain().up() },
		"the server, forked": func(n *node) { n.recoversAlone(); n.plain().stores("theirs") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			servers := w.killedWithMemories()
			successor(servers[0])
			// Consul's own rejoin would take any agent there, so only consul-init gets to read the snapshot.
			servers[1].run("--min-peers=1").logs("peers missing")
			must(t, os.Remove(servers[1].path("data/serf/local.snapshot")))
			w.publish(servers[2])
			servers[1].logs("not joining the agent to a peer: peer=" + servers[0].Addr.String())
			servers[0].isAlone()
		})
	}
}

// Consul does not redial a member that has left, so nothing but a join would merge the two.
func TestAFollowUpJoinsNoTwoLeadersThoughOneListsTheOther(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun)
	fork := servers[0]
	fork.stop()
	servers[1].logs("EventMemberFailed: " + fork.Name)
	must(t, servers[1].api().Agent().ForceLeave(fork.Name))
	each(servers[1:], func(n *node) { n.logs("EventMemberLeave") })
	servers[1].stores("ours")
	fork.recoversAlone()
	// Gossip and raft go on calling for a while.
	must(t, errors.Join(fork.Drop(rig.Filter{Protocol: "udp", Port: 8301}), fork.Drop(rig.Filter{Protocol: "tcp", Port: 8300})))
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	fork.run().stores("theirs")
	w.publish(servers...)
	fork.logs("it belongs to another cluster").isAlone()
	fork.holdsOnly("theirs")
	servers[1].holdsOnly("ours")
}
