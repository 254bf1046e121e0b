//go:build linux

package outcomes

import (
	"context"
	"io"
	"net"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

// publish passes a TCP port of the host on to address, as Docker's proxy does.
func publish(n *e2e.Node, port int, address string) {
	listener := n.Listen(port)
	pass := func(outer net.Conn) {
		defer outer.Close()
		inner, err := n.Dial(context.Background(), "tcp", address)
		if err != nil {
			return
		}
		defer inner.Close()
		go func() { _, _ = io.Copy(inner, outer) }() // either copy ends with its connection
		_, _ = io.Copy(outer, inner)
	}
	go func() {
		for outer, err := listener.Accept(); err == nil; outer, err = listener.Accept() {
			go pass(outer)
		}
	}()
}

func TestPortsThatArePublishedUnderOtherNumbers(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := []*e2e.Node{w.Node("server-0"), w.Node("server-1")}
	for i, n := range servers {
		e2e.Must(t, n.AddAddress("172.17.0.2/32"))
		publish(n, 18300, "172.17.0.2:8300")
		publish(n, 18301, "172.17.0.2:8301")
		n.Args = append(n.Args, "-server", "-bootstrap-expect=2", "-bind=172.17.0.2", "-advertise="+n.Addr.String(),
			"-retry-join="+servers[1-i].Addr.String()+":18301", "-retry-interval=1s")
	}

	says := "server-0 runs, and answers at " + servers[0].Addr.String() + ":18301, but advertises port 8301"
	servers[0].Plain().WaitUp()
	servers[1].WarnsOf("cluster", "unreachable", says).Plain()
	reports(servers[1], nil, 78, "leader fails", "fail unreachable: "+says)
	servers[1].Alerts("ConsulQuorumLost")
}

func TestFailedMembersAreCounted(t *testing.T) {
	w := e2e.NewWorld(t)
	const quick = `-hcl=gossip_lan { probe_interval = "500ms", suspicion_mult = 2 }`
	server := w.SoleServer(quick)
	failing := w.Client("failing", quick).Plain()
	leaving := w.Client("leaving", quick).Plain()
	w.WaitJoined(server, failing, leaving)

	leaving.Stop()
	failing.Kill()
	w.RepeatUntil(0, func() *e2e.Node { return server.Tool(nil, "doctor", "--strict") }, "; 1 failed member: failing\n")
}
