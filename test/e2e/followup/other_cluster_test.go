//go:build linux

package followup

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestAFollowUpLeavesAnotherClusterAlone(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.StoppedWithData()
	neighbour := w.Neighbour()
	w.Publish(servers[0])
	servers[0].Run().WaitLog("Synced with")
	w.Publish(neighbour)
	servers[0].WaitLog("it belongs to another cluster")
	neighbour.IsAlone()

	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers[1:] {
		n.Run().WaitLog("Synced with")
	}
	w.Publish(servers...)
	w.WaitHealthy(servers...)
	servers[0].HoldsOnly("ours")
}

func TestABlankServerBridgesNoClusters(t *testing.T) {
	w := e2e.NewWorld(t)
	first := w.Neighbour()
	second := w.Node("other-neighbour", "-server", "-bootstrap").Plain()
	second.Stores("second")
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	blank := w.Servers()[0].Run("--timeout=1s").WaitLog("Synced with")
	w.Publish(first, second)
	followUpEnds(blank.WaitLog("joined the agent to a peer"))
	if blank.Logged("EventMemberJoin: neighbour") && blank.Logged("EventMemberJoin: other-neighbour") {
		t.Error("it has joined both")
	}
}
