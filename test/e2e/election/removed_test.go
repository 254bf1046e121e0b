//go:build linux

package election

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

// outageAfter is an outage before which the voters have changed, unknown to the older log.
func outageAfter(w *e2e.World, change func(*outage)) outage {
	w.T.Helper()
	servers := newServers(w, "server-")
	joinByAddress(servers...)
	return breakDown(w, servers, change)
}

func removeTheOlder(o *outage) {
	e2e.Must(o.T, o.newest.API().Operator().RaftRemovePeerByAddress(o.older.Addr.String()+":8300", nil))
}

// leave has the follower leave, and the leader lose its disk. The newest log then lists only the two others.
func leave(o *outage) {
	o.newest, o.empty = o.empty, o.newest
	_ = o.newest.API().Agent().Leave() // it may end before it answers
	o.empty.WaitLog("command=RemoveServer")
}

// Its own log still gives the removed server a vote, and the empty server would add the second.
func TestAnEmptyServerWaitsBesideARemovedOne(t *testing.T) {
	o := outageAfter(e2e.NewWorld(t), removeTheOlder)
	o.newest.Run().WaitUp()
	o.older.Run().WaitUp()
	assertHeld(o.empty.Run().WaitLog("no safe election is left"), o.newest)

	// Without the removed server, the newest log can be elected safely.
	o.older.Kill()
	o.empty.WaitUp()
	if !hasLastWrite(o.newest) {
		t.Fatal("the acknowledged write is lost")
	}
}

func TestARemovedServerGivesWayToTheNewestLog(t *testing.T) {
	o := outageAfter(e2e.NewWorld(t), removeTheOlder)
	o.empty.Run().WaitUp()
	assertHeld(o.older.Run(), o.newest)
	o.newest.Run()
	o.assertHealsWithTheWrite()
}

func TestAnEmptyServerWaitsBesideAServerThatHasLeft(t *testing.T) {
	o := outageAfter(e2e.NewWorld(t), leave)
	o.newest.Run().WaitUp()
	o.older.Run().WaitUp()
	assertHeld(o.empty.Run().WaitLog("no safe election is left"), o.newest)
}

func TestPlainConsulLosesTheWriteOfAServerThatHasLeft(t *testing.T) {
	o := outageAfter(e2e.NewWorld(t), leave)
	// On older Consul the leaver stands once more, and might win if it ran from the start.
	if !e2e.OldConsul {
		o.newest.Plain().WaitUp()
	}
	o.older.Plain()
	o.empty.Plain()
	o.older.WaitLog("entering leader state")
	if e2e.OldConsul {
		o.newest.Plain()
	}
	o.newest.WaitLog("clearing log suffix")
	if hasLastWrite(o.older) {
		t.Fatal("plain Consul has kept the write, so this set-up proves nothing")
	}
}
