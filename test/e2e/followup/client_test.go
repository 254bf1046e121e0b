//go:build linux

package followup

import (
	"os"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// behindHangingName returns a client whose first entry takes Consul most of a minute to give up.
func behindHangingName(w *e2e.World) *e2e.Node {
	return w.Node("web", "-retry-join=hangs", "-retry-join="+e2e.Service)
}

func hangingBeside(zone rig.Zone) rig.Zone {
	return func(q rig.Query) rig.Reply {
		if strings.HasPrefix(q.Name, "hangs.") {
			return rig.Silent(q)
		}
		return zone(q)
	}
}

func joinsDuringTheLookup(n *e2e.Node, server *e2e.Node) {
	n.T.Helper()
	n.World.WaitJoined(server, n)
	if n.Logged("Failed to resolve hangs") {
		n.T.Error("the agent joined only after Consul had given the name up")
	}
}

func TestAPeerThatWasMetIsJoinedBeforeANameThatHangs(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	w.DNS.Serve(hangingBeside(e2e.Listing(server)))
	joinsDuringTheLookup(behindHangingName(w).Run("--follow-up=off"), server)
}

func TestFollowUpJoinsAClientWhoseLookupHangs(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	w.DNS.Serve(hangingBeside(e2e.Listing()))
	client := behindHangingName(w).Run("--timeout=1s").WaitLog("a follow-up will join it").WaitUp()
	w.DNS.Serve(hangingBeside(e2e.Listing(server)))
	joinsDuringTheLookup(client, server)
	followUpEnds(client)
}

func TestFollowUpJoinsAgainUntilAReservedNameIsFree(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Client("web").Plain()
	w.WaitJoined(server, client)
	client = client.Moved()
	e2e.Must(t, os.RemoveAll(client.DataDir))
	server.WaitLog("EventMemberFailed: web")
	w.DNS.Serve(e2e.Listing())
	client.Run("--timeout=1s").WaitUp()
	w.Publish(server)
	server.WaitLog("Conflicting address for web")
	w.WaitJoined(server, client)
	followUpEnds(client)
	if joins := strings.Count(client.Output(), server.Addr.String()+":8301"); joins < 5 {
		t.Errorf("the agent was joined %d times while its name was reserved", joins)
	}
}

func TestAClientThatListsItselfIsFollowedUp(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Client("client")
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	client.Run("--timeout=1s").WaitLog("Synced with")
	w.Publish(server, client)
	w.WaitHealthy(server, client)
	followUpEnds(client)
}
