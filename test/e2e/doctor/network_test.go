//go:build linux

package doctor

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestDoctorUDPBlocked(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		servers := d.FormedOf("server", 3)
		e2e.Must(d.T, servers[2].Drop(rig.Filter{Protocol: "udp", Port: 8301}))
		cures(servers[0],
			waitDiagnosis(servers[0], "udp-blocked",
				fmt.Sprintf("server-2 (%v) answers on port 8301 over TCP", servers[2].Addr)))
	})
}

func TestDoctorServersMoved(t *testing.T) {
	usuallyPlain(t, func(d *e2e.Deployment) {
		old := d.FormedOf("server", 3)
		client := d.AddPod("worker-1", nil)
		d.Start(client)
		d.WaitHealthyPods(d.Running()...)
		var servers []*e2e.Pod
		for _, s := range old {
			servers = append(servers, s.MovedTo(s.Name, true))
			// Serf may or may not have saved the client's address. With it they would find each other.
			e2e.Must(d.T, os.Remove(servers[len(servers)-1].Path("data/serf/local.snapshot")))
		}
		d.PublishPods(servers...)
		d.Start(servers...)
		d.WaitHealthyPods(servers...)
		cures(client, waitDiagnosis(client, "no-servers", "it knows ", e2e.Service+" gives "+servers[0].Addr.String()))
	})
}

func TestAnAddressThatNobodyReaches(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	w.WaitJoined(server, w.Client("bystander").Plain())
	client := w.Client("worker-1", "-advertise=172.17.0.2")
	e2e.Must(t, client.AddAddress("172.17.0.2/32"))
	client.Plain().WaitUp()
	server.DoctorSays(0, "cannot reach the client worker-1 at 172.17.0.2:8301", "bystander")
	client.IsBroken("(unreachable)", "server-0", "cannot reach worker-1 at 172.17.0.2:8301")

	second := w.Client("server-1", "-server", "-advertise=172.17.0.3")
	e2e.Must(t, second.AddAddress("172.17.0.3/32"))
	second.Plain().WaitUp().IsBroken("(unreachable)", "cannot reach server-1 at 172.17.0.3:8301")
	w.Publish(server, second)
	w.Client("worker-2").Plain().WaitUp().
		DoctorSays(78, "(unreachable)", fmt.Sprintf("server-1 runs at %v, but advertises 172.17.0.3:8301", second.Addr))
}

func TestPortsThatLeadNowhere(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	odd := w.Client("worker-2", "-serf-lan-port=18301")
	odd.WarnsOf("peers", "peer-port", "port 18301", "gets this agent's own", e2e.Service+":8301").Plain().WaitUp()
	odd.IsBroken("(peer-port)", "port 18301", "on port 8301")

	client := w.Client("worker-1")
	e2e.Must(t, server.Drop(rig.Filter{From: client.Addr, Protocol: "tcp", Port: 8300}))
	says := fmt.Sprintf("worker-1 reaches server-0 (%v) by gossip, but not on TCP port 8300", server.Addr)
	client.WarnsOf("cluster", "rpc-blocked", says).Plain().WaitUp().IsBroken("(rpc-blocked)", says)
}

func TestStaleLiteralAddresses(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Node("worker-1", "-retry-join="+server.Addr.String()).Plain()
	w.WaitJoined(server, client)
	server.Kill()
	client.IsBroken("worker-1 reaches no server", fmt.Sprintf("nothing answers at %v:8301", server.Addr))
}

func TestHostsWithNoIPv4(t *testing.T) {
	w := e2e.NewWorld(t)
	host := func(name string, last int, args ...string) *e2e.Node {
		addr := fmt.Sprint("fd77::", last)
		n := w.Node(name, append(args, "-client=::1", "-bind="+addr, "-retry-join=[fd77::1]:8301")...)
		e2e.Must(t, errors.Join(n.AddAddress(addr+"/64"), n.DropIPv4()))
		return n
	}
	server := host("server-0", 1, "-server", "-bootstrap").Plain().WaitLog("New leader elected")
	client := host("worker-1", 2)
	client.DrawsNoWarning()
	client.Run().WaitLog("Synced node info")
	w.RepeatUntil(0, func() *e2e.Node {
		return client.Tool(nil, "doctor", "--strict", "--fail-unchecked")
	}, "among 2 live members")
	client.Kill()
	host("worker-1", 3).Run().WaitLog("is now marked as left").WaitLog("Synced node info")
	server.WaitLog("EventMemberJoin: worker-1 fd77::3")
}
