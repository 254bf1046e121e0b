package diagnosis

import (
	"slices"
	"strings"
	"testing"
)

func TestRecoveryIsForTheNewestLogAlone(t *testing.T) {
	c := servers(7).elect(40, 0, 1, 2, 3, 4).with(leaderless, 0, 1).with(silent(Stopped), 2, 3, 4).meet(0, 1, 5, 6)
	c.Agents[0].Raft.LastIndex, c.Agents[1].Raft.LastTerm = 50, 2
	r := Diagnose(*c, lenient)
	if got := r.Recovery; got == nil || !got.HarmsLocal || strings.Count(got.PeersJSON, "address") != 1 || !strings.Contains(got.PeersJSON, c.Agents[1].ID) {
		t.Errorf("%+v\n%s", got, text(t, r, false))
	}
}

func TestAServerThatWasMovedAcrossLinksNoClusters(t *testing.T) {
	c := servers(6).elect(30, 3, 4, 5).with(leaderless, 4).with(silent(Stopped), 5).elect(40, 0, 1, 2, 3)
	c.Agents[3].Alive, c.Agents[4].Servers[0].Alive = true, false
	if report := text(t, Diagnose(*c, lenient), false); !strings.Contains(report, "Do not join them") || strings.Contains(report, "consul join") {
		t.Error(report)
	}
}

func TestACopyComesBeforeAnEmptyServerIsStarted(t *testing.T) {
	c := healthy().with(leaderless, 0).with(silent(Stopped), 1, 2).meet(0)
	before, _, found := strings.Cut(text(t, Diagnose(*c, lenient), false), "start the agent empty")
	if !found || !strings.Contains(before, "cp -Rp /data/raft") {
		t.Error(before)
	}
}

func TestEveryLogIsCopiedBeforeServersMeetAgain(t *testing.T) {
	for name, c := range map[string]*Cluster{
		"beside a server with data": healthy().with(leaderless, 0),
		"beside an empty one":       servers(3),
	} {
		report := text(t, Diagnose(*c.with(silent(Stopped), 1).with(silent(Unreachable), 2).meet(0), lenient), false)
		order := []string{"s1 (10.0.0.1): if it has raft data, keep a copy", "s2 (10.0.0.2): if it has raft data, keep a copy",
			"s2 (10.0.0.2): if it runs, mend", "stop here", "s1 (10.0.0.1): if it has raft data, start"}
		if c.Agents[0].hasData() {
			order = slices.Insert(order, 0, "cp -Rp /data/raft")
		}
		rest, found := report, false
		for _, words := range order {
			if _, rest, found = strings.Cut(rest, words); !found {
				t.Fatalf("%s: %q is missing, or too early:\n%s", name, words, report)
			}
		}
	}
}

func TestTheNewestLogIsCopiedWhileItsServerIsShutOut(t *testing.T) {
	for index, wantsCopy := range map[uint64]bool{39: false, 41: true} {
		c := healthy().meet(1, 2).with(leaderless, 0, 1, 2).with(func(a *ObservedAgent) { a.Reach, a.Raft.LastIndex = Hangs, index }, 0)
		if report := Diagnose(*c, lenient); len(report.Fix) == 0 || slices.ContainsFunc(report.Fix[0].Commands, func(c string) bool { return strings.HasPrefix(c, "cp -Rp /data/raft") }) != wantsCopy {
			t.Errorf("at index %d:\n%s", index, text(t, report, false))
		}
	}
}

func TestAServerThatIsAwayIsCopiedBeforeItMeetsALeader(t *testing.T) {
	before, _, found := strings.Cut(text(t, Diagnose(*healthy().with(silent(Stopped), 2), lenient), false), "start the agent")
	if !found || !strings.Contains(before, "On s2 (10.0.0.2): if it has raft data, keep a copy") {
		t.Error(before)
	}
}

func TestAReplacedVoterIsFirstMadeUpFor(t *testing.T) {
	c := servers(5).elect(40, 0, 1, 2, 3, 4).with(func(a *ObservedAgent) { a.Expect = 5 }, 0, 1, 2, 3).meet(0, 1, 2, 3)
	c.Agents[4] = ObservedAgent{Member: Member{Server: true, Addr: address(4, 8301), RaftAddr: address(4, 8300)}, Reach: Unreachable}
	if report := text(t, Diagnose(*c, lenient), false); !strings.Contains(report, "Start 1 more server") || strings.Contains(report, "remove-peer") {
		t.Error(report)
	}
}

func TestAReplacedVoterIsRemoved(t *testing.T) {
	c := servers(4).elect(40, 0, 1, 2, 3).meet(0, 1, 2)
	c.Agents[3] = ObservedAgent{Member: Member{Server: true, Addr: address(3, 8301), RaftAddr: address(3, 8300)}, Reach: Unreachable}
	if report := text(t, Diagnose(*c, lenient), false); !strings.Contains(report, "remove-peer -address=10.0.0.3:8300") {
		t.Error(report)
	}
}
