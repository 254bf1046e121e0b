//go:build linux

package prepare

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestPrepareThenPlainConsul(t *testing.T) {
	w := e2e.NewWorld(t)
	var servers []*e2e.Node
	for _, name := range []string{"server-0", "server-1", "server-2"} {
		servers = append(servers, w.Node(name, "-server", "-bootstrap-expect=3"))
	}
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		for _, n := range servers {
			if q.Name == n.Name+"."+e2e.Service+rig.Domain {
				return rig.Reply{Addrs: []netip.Addr{n.Addr}}
			}
		}
		return rig.Reply{}
	})
	keyFile := servers[0].WriteFile("key", "\ufeff "+rig.NewKey(24)+"\r\n")
	for _, n := range servers {
		n.Prepare("--peer=server-{0..2}."+e2e.Service, "--gossip-key-file="+keyFile)
	}
	for _, n := range servers {
		n.Exits(0).Plain("-config-file=" + n.ConfigPath())
	}
	w.WaitHealthy(servers...)
	want := []string{"server-0." + e2e.Service, "server-1." + e2e.Service, "server-2." + e2e.Service}
	if got := servers[0].GeneratedConfig(); !slices.Equal(got.RetryJoin, want) || got.Encrypt == "" {
		t.Errorf("want the key, and names without addresses, got %v", got.RetryJoin)
	}
}

func TestPreparedSeedStartsForAServerThatWaitsForIt(t *testing.T) {
	w := e2e.NewWorld(t)
	seed := w.Client("seed", "-server", "-bootstrap-expect=3")
	other := w.Servers()[1]
	w.Publish(seed)
	seed.Prepare().WaitLog("only self").StillAtTheGate()
	// With this flag the other never gets past its gate, so no running agent can be the proof.
	other.Prepare("--min-peers=2")
	seed.WaitLog("a peer of this cluster has answered").Exits(0)
	other.StillAtTheGate()
}

func TestPrepareWhileEachServerSeesOnlyItself(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers {
		n.Prepare()
	}
	const nameIsLateBy = 25 * time.Second
	late := time.After(nameIsLateBy)
	servers[0].Exits(0).Plain("-config-file=" + servers[0].ConfigPath())
	<-late
	for _, n := range servers[1:] {
		n.StillAtTheGate()
	}
	w.Publish(servers...)
	for _, n := range servers[1:] {
		n.Exits(0).Plain("-config-file=" + n.ConfigPath())
	}
	w.WaitHealthy(servers...)
}

func TestUsersSettingsBeatTheGeneratedConfig(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("worker-1", "-config-format=hcl")
	// One list of arguments, which already names the file, serves both containers.
	n.Args = append(n.Args, "-config-file="+n.ConfigPath(), "-config-file="+n.WriteFile("mine", `retry_interval = "7s"`))
	n.Prepare().Exits(0).Plain().WaitUp()
	if got := n.DebugConfig().RetryJoinIntervalLAN; got != "7s" {
		t.Errorf("retry_interval is %s", got)
	}
	n.Stop()
	n.WriteFile(n.ConfigPath(), `{"encrypt": "junk", "retry_join": ["stale"]}`)
	if got := n.Run().WaitUp().GeneratedConfig(); got.Encrypt != "" || len(got.RetryJoin) > 0 {
		t.Errorf("the generated config was read back: %v", got)
	}
}
