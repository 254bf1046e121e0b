//go:build linux

package followup

import (
	"fmt"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// Plain Consul stays split here: see TestOnlySelfSplitsPlainConsul.
func TestFollowUpJoinsServersThatStartedAlone(t *testing.T) {
	w := e2e.NewWorld(t)
	key := rig.NewKey(32)
	servers := w.Servers("-encrypt=" + key)
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers {
		n.Run()
	}
	for _, n := range servers {
		n.WaitLog("Synced with")
	}
	for _, n := range servers {
		helper := followUp(n)
		if helper == "" || strings.Contains(n.ReadFile(helper+"/cmdline")+n.ReadFile(helper+"/environ"), key) {
			t.Fatalf("%s has no follow-up, or it shows the key", n.Name)
		}
		if n.Argv()[0] != e2e.Tools.Consul ||
			strings.Contains(n.ReadFile(helper+"/status"), fmt.Sprintf("PPid:\t%d\n", n.PID())) {
			t.Errorf("%s is not Consul, or has the follow-up as its child", n.Name)
		}
	}
	// Consul's own join would refuse each of these.
	otherDC := w.Node("other-dc", "-encrypt="+key, "-datacenter=dc2").Plain()
	twinID := w.Node("twin", "-encrypt="+key, "-node-id="+servers[0].ID()).Plain()
	otherDC.WaitUp()
	twinID.WaitUp()
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if q.From == servers[0].Addr {
			return e2e.Listing(otherDC, twinID)(q)
		}
		return rig.OnlySelf(e2e.Service + rig.Domain)(q)
	})
	servers[0].WaitLog("it is in the datacenter").WaitLog("the same node ID")
	if otherDC.Logged("server-0") || twinID.Logged("server-0") {
		t.Error("a peer that Consul would refuse was told of the agent")
	}

	w.Publish(servers...)
	w.WaitHealthy(servers...)
	for _, n := range servers {
		followUpEnds(n.WaitLog("knows enough servers"))
	}
}

func TestFollowUpBringsBackAServerThatLeft(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun, "-hcl=leave_on_terminate = true")
	servers[0].Stop()
	// At its old address, the others' gossip would open its gate.
	servers[0] = servers[0].Moved()
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	servers[0].Run().WaitLog("a follow-up will join it").WaitLog("Synced with")
	w.Publish(servers...)
	w.WaitHealthy(servers...)
}

func TestASteadyStreakOfDeadAddresses(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	gone := w.Bare("gone")
	alsoGone := w.Bare("also-gone")
	e2e.Must(t, gone.Unplug())
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		return rig.Records(e2e.Service+rig.Domain, q.From, gone.Addr, alsoGone.Addr)(q)
	})
	for _, n := range servers {
		n.Run()
	}
	for _, n := range servers {
		n.WaitLog("peers are steady").WaitLog("Synced with")
	}
	w.Publish(servers...)
	w.WaitHealthy(servers...)
}

func TestLiteralAddressesOnANetworkThatComesUpLate(t *testing.T) {
	w := e2e.NewWorld(t)
	var servers []*e2e.Node
	for i := range 3 {
		servers = append(servers, w.Node(fmt.Sprint("server-", i), "-server", "-bootstrap-expect=3"))
	}
	for _, n := range servers {
		for _, peer := range servers {
			n.Args = append(n.Args, "-retry-join="+peer.Addr.String())
		}
	}
	for _, when := range []string{"new", "after a power cut"} {
		t.Log(when)
		for _, n := range servers {
			e2e.Must(t, n.Drop(rig.Filter{}))
		}
		for _, n := range servers {
			n.Run()
		}
		for _, n := range servers {
			n.WaitLog("Synced with")
		}
		for _, n := range servers {
			e2e.Must(t, n.DropNothing())
		}
		w.WaitHealthy(servers...)
		for _, n := range servers {
			n.Kill()
		}
	}
}
