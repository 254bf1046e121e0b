package diagnosis

import (
	"strings"
	"testing"
)

func TestRecoveryIsForTheLogThatIsKeptAlone(t *testing.T) {
	c := diverged().keeping("s1")
	r := Diagnose(*c, lenient)
	got := r.Recovery
	if got == nil {
		t.Fatalf("no recovery:\n%s", text(t, r, false))
	}
	listsOnlyKept := strings.Count(got.PeersJSON, "address") == 1 && strings.Contains(got.PeersJSON, c.Agents[1].ID)
	if !got.HarmsLocal || !listsOnlyKept {
		t.Errorf("%+v\n%s", got, text(t, r, false))
	}
}

func TestAServerThatWasMovedAcrossLinksNoClusters(t *testing.T) {
	c := servers(6).elect(30, 3, 4, 5).with(leaderless, 4).with(silent(Stopped), 5).elect(40, 0, 1, 2, 3)
	c.Agents[3].Alive = true
	c.Agents[4].Servers[0].Alive = false
	report := reportOn(t, c)
	if !strings.Contains(report, "Do not join them") || strings.Contains(report, "consul join") {
		t.Error(report)
	}
}

func TestEveryLogIsCopiedBeforeServersMeetAgain(t *testing.T) {
	for want, c := range map[string]*Cluster{
		"prepare; copy s0; copy s1 s2; bring-back s2 s1; ask-if-back; start-empty s1 s2; ask": healthy().with(leaderless, 0),
		"prepare; copy s1 s2; copy; bring-back s2 s1; ask-if-back; add-servers; ask":          servers(3),
	} {
		c.with(silent(Stopped), 1).with(silent(Unreachable), 2).meet(0)
		if got := outline(Diagnose(*c, lenient)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryLogIsCopiedBeforeAServerThatIsShutOutRestarts(t *testing.T) {
	c := healthy().meet(1, 2).with(leaderless, 0, 1, 2)
	c.Agents[0].Reach = Hangs
	if got := outline(Diagnose(*c, lenient)); got != "prepare; copy s0; copy s1 s2; restart s0; ask" {
		t.Error(got)
	}
}

func TestAFixThatOnlyWaitsCopiesTheNewestLog(t *testing.T) {
	// The other servers are at index 40.
	for index, want := range map[uint64]string{39: "prepare; copy s1; ask", 41: "copy s0; ask"} {
		c := healthy().with(leaderless, 0, 1, 2)
		c.Agents[0].Raft.LastIndex = index
		if got := outline(Diagnose(*c, lenient)); got != want {
			t.Errorf("at index %d: %s", index, got)
		}
	}
}

func TestAServerThatIsAwayIsCopiedBeforeItMeetsALeader(t *testing.T) {
	c := healthy().with(silent(Stopped), 2)
	if got := outline(Diagnose(*c, lenient)); got != "prepare; copy s2; start s2; ask" {
		t.Error(got)
	}
}

// replacedVoter is a server that raft still lists, and whose name has passed to another.
func replacedVoter(host int) ObservedAgent {
	member := Member{Server: true, Addr: address(host, 8301), RaftAddr: address(host, 8300)}
	return ObservedAgent{Member: member, Reach: Unreachable}
}

func TestAReplacedVoterIsFirstMadeUpFor(t *testing.T) {
	oneMoreMayFail := servers(5).elect(40, 0, 1, 2, 3, 4).with(expecting(5), 0, 1, 2, 3).meet(0, 1, 2, 3)
	oneMoreMayFail.Agents[4] = replacedVoter(4)
	noneMayFail := servers(3).elect(40, 0, 1, 2).meet(0, 1)
	noneMayFail.Agents[2] = replacedVoter(2)

	for _, report := range []string{reportOn(t, oneMoreMayFail), reportOn(t, noneMayFail)} {
		if !strings.Contains(report, "Start 1 more server") || strings.Contains(report, "remove-peer") {
			t.Error(report)
		}
	}
}

func TestAReplacedVoterIsRemoved(t *testing.T) {
	c := servers(4).elect(40, 0, 1, 2, 3).meet(0, 1, 2)
	c.Agents[3] = replacedVoter(3)
	report := reportOn(t, c)
	if !strings.Contains(report, "remove-peer -address=10.0.0.3:8300") {
		t.Error(report)
	}
}
