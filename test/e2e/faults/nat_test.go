//go:build linux

package faults

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

// Only one of two containers on a host can have the host's gossip port.
func TestTwoClientsThatAdvertiseOnePublicAddress(t *testing.T) {
	w := e2e.NewWorld(t)
	w.SoleServer()
	g := newGateway(w)
	advertise := "-advertise=" + g.public.String()
	first := g.hide(w.Client("worker-1", advertise), 8301).Plain().WaitLog("Synced node info")
	second := g.hide(w.Client("worker-2", advertise)).Plain().WaitUp()
	first.WaitLog("Got ping for unexpected node")

	second.DoctorSays(78, "(unreachable)", fmt.Sprintf("cannot reach worker-2 at %v:8301", g.public))
	first.DoctorSays(0, fmt.Sprintf("worker-1 is reached at %v:8301", g.public))
}

func TestAPublicAddressThatChangesUnderTheAgent(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	g := newGateway(w)
	client := g.hide(w.Client("worker-1", "-advertise="+g.public.String()), 8301).Plain().WaitLog("Synced node info")
	client.DoctorSays(0, "worker-1 is reached at "+g.public.String())

	g.renumber(netip.MustParseAddr("10.77.0.200"))
	g.forward(client, 8301)
	server.WaitLog("Suspect worker-1 has failed")

	client.DoctorSays(78, "(unreachable)", fmt.Sprintf("cannot reach worker-1 at %v:8301", g.host.Addr))
}

func TestJoiningTheOnlyPublishedPortWhichIsHTTP(t *testing.T) {
	w := e2e.NewWorld(t)
	g := newGateway(w)
	g.hide(w.Node("server-0", "-server", "-bootstrap"), 8500).Plain().WaitLog("New leader elected")
	client := w.Node("worker-1", fmt.Sprintf("-retry-join=%v:8500", g.public)).Plain().WaitLog("Failed to join")

	client.DoctorSays(78, "worker-1 reaches no server")
	client.Finds("peers", "warn", "HTTP or RPC port", "serf port")
}

// The ports are forwarded, but the WAN pool learns only the private address.
func TestAServerBehindNATWithNoWANAddress(t *testing.T) {
	w := e2e.NewWorld(t)
	first := w.SoleServer()
	second := newGateway(w).hide(serverOfDC2(w, joinWAN(first)), 8300, 8302).Plain().WaitLog("New leader elected")
	waitReadWorks("dc1", second)
	waitReadFails("dc2", first, privateAddr(second).String())

	hidden := fmt.Sprint(privateAddr(second), ":8300")
	second.DoctorSays(78, "its requests do not get here", hidden, "advertise_addr_wan")
	first.DoctorSays(78, "the datacenter dc2 does not serve a request", hidden, "advertise_addr_wan")
}
