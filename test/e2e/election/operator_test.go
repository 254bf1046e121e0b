//go:build linux

package election

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestTheOperatorCanEndTheWait(t *testing.T) {
	o := newOutage(e2e.NewWorld(t))
	o.empty.Run().WaitUp()

	o.older.Run("--on-timeout=fail", "--timeout=3s").
		Exits(69, o.newest.Addr.String(), "only copy of a write", "consul-init doctor")
	o.older.Prepare("--on-timeout=start", "--timeout=3s").Exits(0).WaitLog("Writes may be lost")
	if o.older.Prepare("--skip=cluster").Exits(0).Logged(heldLine) {
		t.Error("--skip cluster does not turn the rule off")
	}

	// The newest log is gone for good.
	self := []map[string]string{{"id": o.older.ReadFile("data/node-id"), "address": o.older.Addr.String() + ":8300"}}
	peers, err := json.Marshal(self)
	e2e.Must(t, err)
	o.older.WriteFile("data/raft/peers.json", string(peers))
	if o.older.Run().WaitLog("entering leader state").Logged(heldLine) {
		t.Error("a server with peers.json has waited")
	}
}

// The rule must hurt neither a new cluster that gets a lost voter's address, nor the server that is left.
func TestANewClusterFormsAtALostVotersAddress(t *testing.T) {
	o := newOutage(e2e.NewWorld(t))
	neighbours := newServers(o.World, "neighbour-")[:2]
	heir := o.empty
	heir.Args = slices.DeleteFunc(heir.Args, func(arg string) bool { return strings.HasPrefix(arg, "-retry-join=") })
	neighbours = append(neighbours, heir)
	joinByAddress(neighbours...)

	heir.Run().WaitUp()
	assertHeld(o.older.Run(), o.newest)
	neighbours[0].Run()
	neighbours[1].Run()
	o.WaitHealthy(neighbours...)

	// The address is no longer an empty server's, and its entry now leads to another cluster.
	o.older.Exits(78, "belongs to another cluster")
}
