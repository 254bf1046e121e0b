//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

// Who reaches whom.

func (n *node) doctorSays(code int, words ...string) {
	n.w.t.Helper()
	n.w.ends(code, func() *node { return n.tool(nil, "doctor") }, words...)
}

func TestAnAddressThatNobodyReaches(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	w.joined(server, w.client("bystander").plain())
	client := w.client("worker-1", "-advertise=172.17.0.2")
	must(t, client.AddAddress("172.17.0.2/32"))
	client.plain().up()
	server.doctorSays(0, "cannot reach the client worker-1 at 172.17.0.2:8301", "bystander")
	client.doctorSays(78, "(unreachable)", "server-0", "cannot reach worker-1 at 172.17.0.2:8301")

	second := w.client("server-1", "-server", "-advertise=172.17.0.3")
	must(t, second.AddAddress("172.17.0.3/32"))
	second.plain().up().doctorSays(78, "(unreachable)", "cannot reach server-1 at 172.17.0.3:8301")
	w.publish(server, second)
	w.client("worker-2").plain().up().doctorSays(78, "(unreachable)", fmt.Sprintf("server-1 runs at %v, but advertises 172.17.0.3:8301", second.Addr))
}

func TestPortsThatLeadNowhere(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	odd := w.client("worker-2", "-serf-lan-port=18301")
	odd.warnsOf("peers", "peer-port", "port 18301", "gets this agent's own", service+":8301").plain().up()
	odd.doctorSays(78, "(peer-port)", "port 18301", "on port 8301")

	client := w.client("worker-1")
	must(t, server.Drop(rig.Filter{From: client.Addr, Protocol: "tcp", Port: 8300}))
	says := fmt.Sprintf("worker-1 reaches server-0 (%v) by gossip, but not on TCP port 8300", server.Addr)
	client.warnsOf("cluster", "rpc-blocked", says).plain().up().doctorSays(78, "(rpc-blocked)", says)
}

func TestStaleLiteralAddresses(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	client := w.node("worker-1", "-retry-join="+server.Addr.String()).plain()
	w.joined(server, client)
	server.Kill()
	client.doctorSays(78, "worker-1 reaches no server", fmt.Sprintf("nothing answers at %v:8301", server.Addr))
}

func TestAClientInAServersPlace(t *testing.T) {
	w := newWorld(t)
	agents := w.servers("-retry-interval=1s")
	agents[2] = w.client("third", "-retry-interval=1s")
	w.publish(agents...)
	each(agents, asPlainConsul)
	agents[0].doctorSays(78, "(too-few-servers)", fmt.Sprintf("third (%v) of the join entries is a client", agents[2].Addr), "server = true")
}

func TestHostsWithNoIPv4(t *testing.T) {
	w := newWorld(t)
	host := func(name string, last int, args ...string) *node {
		addr := fmt.Sprint("fd77::", last)
		n := w.node(name, append(args, "-client=::1", "-bind="+addr, "-retry-join=[fd77::1]:8301")...)
		must(t, errors.Join(n.AddAddress(addr+"/64"), n.DropIPv4()))
		return n
	}
	server := host("server-0", 1, "-server", "-bootstrap").plain().logs("New leader elected")
	client := host("worker-1", 2)
	client.drawsNoWarning()
	client.run().logs("Synced node info")
	w.ends(0, func() *node { return client.tool(nil, "doctor", "--strict", "--fail-unchecked") }, "among 2 live members")
	client.Kill()
	host("worker-1", 3).run().logs("is now marked as left").logs("Synced node info")
	server.logs("EventMemberJoin: worker-1 fd77::3")
}

func TestFederation(t *testing.T) {
	w := newWorld(t)
	const quick = "-retry-interval-wan=1s"
	primary := w.node("server-0", "-server", "-bootstrap", "-encrypt="+k32).plain().logs("New leader elected")
	wan := "-retry-join-wan=" + primary.Addr.String()
	second := func(args ...string) *node {
		return w.node(fmt.Sprint("other-", len(w.Hosts)), append(words("-server", "-bootstrap", "-datacenter=dc2", "-encrypt="+k32, quick), args...)...)
	}
	second(wan, "-encrypt="+k16).warnsOf("cluster", "key-mismatch", "the WAN peer at "+primary.Addr.String())
	second("-retry-join-wan=nowhere.").warnsOf("cluster", "peer-unresolved", "WAN join entry nowhere.")
	second(wan+":8301").warnsOf("peers", "peer-port", "for the LAN pool", ":8302")
	second(wan, `-hcl=primary_datacenter = "dcl"`).warnsOf("cluster", "primary-unknown", "is dcl", "only dc1")

	sound := second(wan, "-client=127.0.0.1", `-hcl=primary_datacenter = "dc1"`)
	sound.drawsNoWarning()
	sound.plain().logs("EventMemberJoin: server-0.dc1")
	w.ends(0, func() *node { return sound.tool(nil, "doctor", "--strict") })
	primary.Kill()
	second(wan).warnsOf("cluster", "wan-cut", "nothing answers at "+primary.Addr.String()+":8302")
	sound.doctorSays(0, "WARN cluster: no ", "datacenter")
}
