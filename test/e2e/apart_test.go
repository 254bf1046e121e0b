//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

// neighbour is another cluster with our datacenter's name, and data of its own.
func (w *world) neighbour(args ...string) *node {
	w.t.Helper()
	n := w.node("neighbour", append([]string{"-server", "-bootstrap"}, args...)...).plain()
	n.stores("theirs")
	return n
}

func (n *node) stores(key string) {
	n.w.t.Helper()
	n.w.until(n.Name+" stores a key", func() error { _, err := n.api().KV().Put(&api.KVPair{Key: key}, nil); return err })
}

func (n *node) holdsOnly(key string) {
	n.w.t.Helper()
	n.w.until(n.Name+" has its own data", func() error {
		keys, _, err := n.api().KV().Keys("", "", nil)
		if err == nil && fmt.Sprint(keys) != "["+key+"]" {
			n.w.t.Fatalf("%s holds %v", n.Name, keys)
		}
		return err
	})
}

func (n *node) isAlone() {
	n.w.t.Helper()
	if members, err := n.api().Agent().Members(false); len(members) != 1 {
		n.w.t.Fatalf("%s has %d members (%v)", n.Name, len(members), err)
	}
}

// mergesWithoutTheGate shows that plain Consul makes one pool of the two from the same record.
func (n *node) mergesWithoutTheGate(neighbour *node) {
	n.w.t.Helper()
	n.Kill()
	n.w.publish(neighbour)
	n.plain()
	neighbour.logs("EventMemberJoin: server-0")
}

// stoppedWithData returns three servers that have raft state, and no serf snapshot.
func (w *world) stoppedWithData(args ...string) []*node {
	w.t.Helper()
	servers := w.formed(underRun, args...)
	servers[0].stores("ours")
	each(servers, func(n *node) { n.Kill() })
	each(servers, func(n *node) { must(w.t, os.Remove(filepath.Join(n.data, "serf/local.snapshot"))) })
	return servers
}

func TestAFollowUpEndsOnceThereIsALeader(t *testing.T) {
	w := newWorld(t)
	servers, neighbour := w.stoppedWithData(), w.neighbour()
	w.publish(servers[0])
	each(servers[:2], underRun)
	each(servers[:2], func(n *node) { n.logs("follow-up: the agent has a leader").followUpEnds() })
	w.publish(neighbour)
	time.Sleep(4 * time.Second)
	neighbour.isAlone()
	neighbour.holdsOnly("theirs")
	servers[0].holdsOnly("ours")
}

func TestAFollowUpLeavesAnotherClusterAlone(t *testing.T) {
	w := newWorld(t)
	servers, neighbour := w.stoppedWithData(), w.neighbour()
	w.publish(servers[0])
	servers[0].run().logs("Synced with")
	w.publish(neighbour)
	servers[0].logs("it belongs to another cluster")
	neighbour.isAlone()

	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers[1:], func(n *node) { n.run().logs("Synced with") })
	w.publish(servers...)
	w.healthy(servers...)
	servers[0].holdsOnly("ours")
}

func TestAVoterIsHeldWhileItsNamesLeadToAnotherCluster(t *testing.T) {
	w := newWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	servers, neighbour := w.stoppedWithData(key), w.neighbour(key)
	w.publish(neighbour)
	servers[0].finds("cluster", "fail", "belongs to another cluster", neighbour.Addr.String())
	servers[0].run("--timeout=2s").exits(78, "belongs to another cluster", neighbour.Addr.String(), "Correct the join entry")
	each(servers, func(n *node) { n.run().logs("a peer belongs to another cluster") })
	w.publish(servers...)
	w.healthy(servers...)
	neighbour.isAlone()
	servers[0].mergesWithoutTheGate(neighbour)
}

func TestAClientIsHeldWhileItWouldBridgeTwoClusters(t *testing.T) {
	w := newWorld(t)
	server, neighbour := w.soleServer(), w.neighbour()
	client := w.client("web").run()
	w.joined(server, client)
	client.remembers(server)
	client.Kill()
	w.publish(neighbour)
	client.run("--timeout=2s").exits(78, "belongs to another cluster", neighbour.Addr.String())
	client = client.moved()
	w.publish(server, neighbour)
	client.run().logs("a peer belongs to another cluster")
	w.publish(server)
	w.joined(server, client)
	neighbour.isAlone()
	client.mergesWithoutTheGate(neighbour)
}

func TestAClientWhoseClusterIsGoneJoinsTheNewOne(t *testing.T) {
	w := newWorld(t)
	server, successor := w.soleServer(), w.neighbour()
	client := w.client("web").run()
	w.joined(server, client)
	client.remembers(server)
	client.Kill()
	server.Kill()
	w.publish(successor)
	w.joined(successor, client.run())
}

func TestAnotherClusterIsKnownThoughItsRPCPortIsClosedToUs(t *testing.T) {
	w := newWorld(t)
	servers, neighbour := w.stoppedWithData(), w.neighbour()
	must(t, neighbour.Drop(rig.Filter{Protocol: "tcp", Port: 8300}))
	w.publish(neighbour)
	servers[0].prepare("--timeout=5s").exits(78, "belongs to another cluster", neighbour.Addr.String())
}

func TestABlankServerBridgesNoClusters(t *testing.T) {
	w := newWorld(t)
	first, second := w.neighbour(), w.node("other-neighbour", "-server", "-bootstrap").plain()
	second.stores("second")
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	blank := w.servers()[0].run("--timeout=1s").logs("Synced with")
	w.publish(first, second)
	blank.logs("joined the agent to a peer").followUpEnds()
	if blank.Logged("EventMemberJoin: neighbour") && blank.Logged("EventMemberJoin: other-neighbour") {
		t.Error("it has joined both")
	}
}

func TestAnOpenPortOrACallIsNoProof(t *testing.T) {
	w := newWorld(t)
	voter, decoy := w.stoppedWithData()[0], w.bare("decoy")
	decoy.acceptsAndSaysNothing()
	// The name flaps, so that only proof could open this gate.
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if q.From != voter.Addr {
			return listing(voter)(q)
		}
		if time.Now().UnixMilli()/200%2 == 0 {
			return listing(decoy)(q)
		}
		return rig.Reply{}
	})
	voter.run("--on-timeout=fail", "--timeout=6s", "--streak=40").logs("peers resolve")
	w.client("elsewhere").check()
	voter.exits(69)
}

// eventLog counts the runs of an agent's own event watch.
type eventLog struct{ *node }

func (n *node) watchesEvents() eventLog {
	n.args = append(n.args, `-hcl=watches = [{ type = "event", name = "deploy", args = ["sh", "-c", "cat >> events"] }]`)
	return eventLog{n}
}

func (e eventLog) count() int {
	data, _ := os.ReadFile(e.path("events"))
	return strings.Count(string(data), `"Name":"deploy"`)
}

// sees fires the first event of the log.
func (e eventLog) sees(from *node) {
	e.w.t.Helper()
	_, _, err := from.api().Event().Fire(&api.UserEvent{Name: "deploy"}, nil)
	must(e.w.t, err)
	e.w.until("the watch has run once", func() error {
		if e.count() != 1 {
			return errors.New("not yet")
		}
		return nil
	})
}

func TestAFollowUpDeliversNoEventTwice(t *testing.T) {
	w := newWorld(t)
	servers := w.servers("-hcl=leave_on_terminate = true")
	events := servers[0].watchesEvents()
	w.publish(servers...)
	each(servers, underRun)
	w.healthy(servers...)
	events.sees(servers[1])
	servers[0].stop()
	must(t, os.Remove(filepath.Join(servers[0].data, "serf/local.snapshot")))
	// At its old address, the others would find it by themselves.
	servers[0] = servers[0].moved()
	events = eventLog{servers[0]}
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	servers[0].run().logs("Synced with")
	w.publish(servers...)
	servers[0].logs("joined the agent to a peer")
	w.joined(servers...)
	const pastTheNextFullSync = 35 * time.Second
	if time.Sleep(pastTheNextFullSync); events.count() != 0 {
		t.Fatal("the watch has run again")
	}
	events.sees(servers[1])
}

func TestWithoutTheAPIAnEventWatchIsIntroducedOnlyToAPoolWithoutEvents(t *testing.T) {
	w := newWorld(t)
	servers := w.servers(`-hcl=http_config { block_endpoints = ["/v1/agent/join"] }`)
	servers[0].watchesEvents()
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers, func(n *node) { n.run("--timeout=1s") })
	each(servers, func(n *node) { n.logs("Synced with") })
	onlyTheWatcherSees := func(n *node) {
		w.DNS.Serve(func(q rig.Query) rig.Reply {
			if q.From == servers[0].Addr {
				return listing(n)(q)
			}
			return rig.OnlySelf(service + rig.Domain)(q)
		})
	}
	running := w.node("elected", "-server", "-bootstrap").plain().logs("New leader elected")
	onlyTheWatcherSees(running)
	servers[0].logs("consul join " + running.Addr.String()).isAlone()
	onlyTheWatcherSees(servers[2])
	servers[0].logs("EventMemberJoin: server-2")
}

func TestWithoutTheAPIAnAgentWithNoEventWatchIsIntroduced(t *testing.T) {
	w := newWorld(t)
	running := w.node("elected", "-server", "-bootstrap").plain().logs("New leader elected")
	w.publish()
	client := w.client("web", `-hcl=http_config { block_endpoints = ["/v1/agent/join"] }`).run("--timeout=1s").logs("will retry")
	w.publish(running)
	w.joined(running, client.logs("joined the agent to a peer"))
}
