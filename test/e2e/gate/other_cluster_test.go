//go:build linux

package gate

import (
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// mergesWithoutTheGate shows that plain Consul makes one pool of the two from the same record.
func mergesWithoutTheGate(n *e2e.Node, neighbour *e2e.Node) {
	n.T.Helper()
	n.Kill()
	n.World.Publish(neighbour)
	n.Plain()
	neighbour.WaitLog("EventMemberJoin: server-0")
}

func TestAVoterIsHeldWhileItsNamesLeadToAnotherCluster(t *testing.T) {
	w := e2e.NewWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	servers := w.StoppedWithData(key)
	neighbour := w.Neighbour(key)
	w.Publish(neighbour)
	servers[0].Finds("cluster", "fail", "belongs to another cluster", neighbour.Addr.String())
	servers[0].Run("--timeout=2s").
		Exits(78, "belongs to another cluster", neighbour.Addr.String(), "Correct the join entry")
	for _, n := range servers {
		n.Run().WaitLog("a peer belongs to another cluster")
	}
	w.Publish(servers...)
	w.WaitHealthy(servers...)
	neighbour.IsAlone()
	mergesWithoutTheGate(servers[0], neighbour)
}

func TestAClientIsHeldWhileItWouldBridgeTwoClusters(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	neighbour := w.Neighbour()
	client := w.Client("web").Run()
	w.WaitJoined(server, client)
	client.Remembers(server)
	client.Kill()
	w.Publish(neighbour)
	client.Run("--timeout=2s").Exits(78, "belongs to another cluster", neighbour.Addr.String())
	client = client.Moved()
	w.Publish(server, neighbour)
	client.Run().WaitLog("a peer belongs to another cluster")
	w.Publish(server)
	w.WaitJoined(server, client)
	neighbour.IsAlone()
	mergesWithoutTheGate(client, neighbour)
}

func TestAnAgentIsHeldIfItsNamesTurnToAnotherClusterDuringItsHandover(t *testing.T) {
	t.Parallel()
	for role, args := range map[string][]string{"client": nil, "server": {"-server"}} {
		t.Run(role, func(t *testing.T) {
			w := e2e.NewWorld(t)
			servers := w.Formed(e2e.UnderRun)
			neighbour := w.Neighbour()
			agent := w.Client("mover", args...).Run()
			w.WaitJoined(append(servers, agent)...)
			agent.Remembers(servers[0])

			agent = agent.Moved().Run().WaitLog("waiting for the cluster to give it up")
			w.Publish(neighbour)
			agent.WaitLog("a peer belongs to another cluster")
			w.Publish(servers...)
			w.WaitJoined(append(servers, agent)...)
			neighbour.IsAlone()
		})
	}
}

func TestAClientWhoseClusterIsGoneJoinsTheNewOne(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	successor := w.Neighbour()
	client := w.Client("web").Run()
	w.WaitJoined(server, client)
	client.Remembers(server)
	client.Kill()
	server.Kill()
	w.Publish(successor)
	w.WaitJoined(successor, client.Run())
}

func TestAnotherClusterIsKnownThoughItsRPCPortIsClosedToUs(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.StoppedWithData()
	neighbour := w.Neighbour()
	e2e.Must(t, neighbour.Drop(rig.Filter{Protocol: "tcp", Port: 8300}))
	w.Publish(neighbour)
	servers[0].Prepare("--timeout=5s").Exits(78, "belongs to another cluster", neighbour.Addr.String())
}

func TestAClientIsHeldLongAfterGossipHasForgottenIt(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	neighbour := w.Neighbour()
	client := w.Client("web").Run()
	w.WaitJoined(server, client)
	client.Remembers(server)
	client.Kill()

	// A server that restarts has forgotten the dead, as any has after a minute.
	server.Kill()
	server.Plain().Stores("ours")
	w.Publish(neighbour)
	client.Run("--timeout=2s").Exits(78, "belongs to another cluster", neighbour.Addr.String())
	neighbour.IsAlone()
}

func TestAPeerWhoseAnswersGetLostIsAskedAgain(t *testing.T) {
	w := e2e.NewWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	servers := w.Formed(e2e.UnderRun, key)
	neighbour := w.Neighbour(key)
	voter := servers[0]
	voter.Kill()

	// This is packet loss at its worst: pings get through, and no connection does.
	e2e.Must(t, neighbour.Drop(rig.Filter{From: voter.Addr, Protocol: "tcp"}))
	w.Publish(servers[1], servers[2], neighbour)
	voter.Run().WaitLog("its answers do not come through")
	e2e.Must(t, neighbour.DropNothing())
	voter.WaitLog("a peer belongs to another cluster")
	w.Publish(servers...)
	w.WaitHealthy(servers...)
	neighbour.IsAlone()
}

func TestVotersThatNeedEachOtherWaitForASlowLookup(t *testing.T) {
	w := e2e.NewWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	servers := w.StoppedWithData(key)
	neighbour := w.Neighbour(key)

	// They find each other at their old addresses long before DNS replies.
	w.DNS.Serve(e2e.Delayed(2500*time.Millisecond, e2e.Listing(neighbour)))
	for _, n := range servers {
		n.Run()
	}
	for _, n := range servers {
		n.WaitLog("a peer belongs to another cluster")
	}
	w.Publish(servers...)
	w.WaitHealthy(servers...)
	neighbour.IsAlone()
}

func TestALookupThatGetsLostIsRepeated(t *testing.T) {
	w := e2e.NewWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	servers := w.Formed(e2e.UnderRun, key)
	neighbour := w.Neighbour(key)
	voter := servers[0]
	voter.Remembers(servers[1])
	voter.Kill()

	// The second round of lookups would come too late for an agent that trusted its cluster's answer alone.
	w.DNS.Serve(rig.Silent)
	voter.Run().WaitLog("peers missing")
	w.Publish(servers[1], servers[2], neighbour)
	voter.WaitLog("a peer belongs to another cluster")
	w.Publish(servers...)
	w.WaitHealthy(servers...)
	neighbour.IsAlone()
}
