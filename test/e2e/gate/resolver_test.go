//go:build linux

package gate

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestFirstNameserverDead(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	w.Publish(servers...)
	for _, n := range servers {
		e2e.Must(t, n.SetResolvConf("nameserver "+rig.DeadNameserver+"\nnameserver "+rig.Nameserver+"\noptions timeout:1\n"+rig.SearchList))
		n.Run()
	}
	w.WaitHealthy(servers...)
}

// memberlist asks for a dotted name as it is, ahead of the search list and
// whatever ndots says. The gate must verify the address that Consul will join.
func TestDottedNameResolvesAsConsulResolvesIt(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	decoy := w.Bare("decoy")
	w.DNS.Serve(rig.Names(map[string][]netip.Addr{
		"consul.example":              {server.Addr},
		"consul.example" + rig.Domain: {decoy.Addr},
	}))
	second := w.Node("server-1", "-server", "-retry-join=consul.example")
	if got := second.DrawsNoWarning().Config.RetryJoin; !slices.Equal(got, []string{server.Addr.String() + ":8301"}) {
		t.Errorf("consul-init resolves it to %v", got)
	}
	w.WaitHealthy(server, second.Plain())
}

func TestWildcardSearchDomainNeverOpensTheGate(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	stranger := w.Bare("stranger")
	withWildcard := func(others rig.Zone) rig.Zone {
		return func(q rig.Query) rig.Reply {
			if strings.HasSuffix(q.Name, ".corp.example") {
				return rig.Reply{Addrs: []netip.Addr{stranger.Addr}}
			}
			return others(q)
		}
	}
	w.DNS.Serve(withWildcard(e2e.Listing()))
	for _, n := range servers {
		e2e.Must(t, n.SetResolvConf("nameserver "+rig.Nameserver+"\nsearch "+rig.Domain[1:]+" corp.example\n"))
	}
	servers[0].Finds("peers", "warn", "wildcard", "corp.example")
	probe := w.Client("worker-1")
	e2e.Must(t, probe.SetResolvConf("nameserver "+rig.Nameserver+"\nsearch corp.example\n"))
	probe.Plain().WaitLog("Failed to join " + stranger.Addr.String())

	for _, n := range servers {
		n.Run("--min-peers=1")
	}
	for _, n := range servers {
		n.WaitLog("wildcard")
	}
	// While nothing changes, the gate repeats itself only after many more rounds than a streak takes.
	servers[0].WaitMoreLogs("wildcard", 1)
	for _, n := range servers {
		n.StillAtTheGate()
	}
	w.DNS.Serve(withWildcard(e2e.Listing(servers...)))
	w.WaitHealthy(servers...)
}

func TestServerBehindAWildcard(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		server := w.SoleServer()
		second := w.Client("server-1", "-server")
		w.DNS.Serve(func(rig.Query) rig.Reply { return rig.Reply{Addrs: []netip.Addr{server.Addr}} })
		start(second)
		w.WaitJoined(server, second)
	})
}
