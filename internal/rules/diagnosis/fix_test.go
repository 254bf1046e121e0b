package diagnosis

import (
	"slices"
	"strings"
	"testing"
)

func TestRecoveryIsForTheNewestLogAlone(t *testing.T) {
	c := servers(7).elect(40, 0, 1, 2, 3, 4).with(leaderless, 0, 1).with(silent(Stopped), 2, 3, 4).meet(0, 1, 5, 6)
	c.Agents[0].Raft.LastIndex = 50 // the longest log
	c.Agents[1].Raft.LastTerm = 2   // the newest log

	r := Diagnose(*c, lenient)
	got := r.Recovery
	if got == nil {
		t.Fatalf("no recovery:\n%s", text(t, r, false))
	}
	listsOnlyNewest := strings.Count(got.PeersJSON, "address") == 1 && strings.Contains(got.PeersJSON, c.Agents[1].ID)
	if !got.HarmsLocal || !listsOnlyNewest {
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

func TestACopyComesBeforeAnEmptyServerIsStarted(t *testing.T) {
	c := healthy().with(leaderless, 0).with(silent(Stopped), 1, 2).meet(0)
	before, _, found := strings.Cut(reportOn(t, c), "start the agent empty")
	if !found || !strings.Contains(before, "cp -Rp /data/raft") {
		t.Error(before)
	}
}

func TestEveryLogIsCopiedBeforeServersMeetAgain(t *testing.T) {
	for name, c := range map[string]*Cluster{
		"beside a server with data": healthy().with(leaderless, 0),
		"beside an empty one":       servers(3),
	} {
		c.with(silent(Stopped), 1).with(silent(Unreachable), 2).meet(0)
		report := reportOn(t, c)
		order := []string{
			"s1 (10.0.0.1): if it has raft data, keep a copy",
			"s2 (10.0.0.2): if it has raft data, keep a copy",
			"s2 (10.0.0.2): if it runs, mend",
			"stop here",
			"s1 (10.0.0.1): if it has raft data, start",
		}
		if c.Agents[0].hasData() {
			order = slices.Insert(order, 0, "cp -Rp /data/raft")
		}
		rest := report
		for _, words := range order {
			var found bool
			_, rest, found = strings.Cut(rest, words)
			if !found {
				t.Fatalf("%s: %q is missing, or too early:\n%s", name, words, report)
			}
		}
	}
}

func TestTheNewestLogIsCopiedWhileItsServerIsShutOut(t *testing.T) {
	isCopy := func(command string) bool { return strings.HasPrefix(command, "cp -Rp /data/raft") }

	// The other servers are at index 40.
	for index, wantsCopy := range map[uint64]bool{39: false, 41: true} {
		c := healthy().meet(1, 2).with(leaderless, 0, 1, 2)
		c.Agents[0].Reach = Hangs
		c.Agents[0].Raft.LastIndex = index

		report := Diagnose(*c, lenient)
		if len(report.Fix) == 0 || slices.ContainsFunc(report.Fix[0].Commands, isCopy) != wantsCopy {
			t.Errorf("at index %d:\n%s", index, text(t, report, false))
		}
	}
}

func TestAServerThatIsAwayIsCopiedBeforeItMeetsALeader(t *testing.T) {
	c := healthy().with(silent(Stopped), 2)
	before, _, found := strings.Cut(reportOn(t, c), "start the agent")
	if !found || !strings.Contains(before, "On s2 (10.0.0.2): if it has raft data, keep a copy") {
		t.Error(before)
	}
}

// replacedVoter is a server that raft still lists, and whose name has passed to another.
func replacedVoter(host int) ObservedAgent {
	member := Member{Server: true, Addr: address(host, 8301), RaftAddr: address(host, 8300)}
	return ObservedAgent{Member: member, Reach: Unreachable}
}

func TestAReplacedVoterIsFirstMadeUpFor(t *testing.T) {
	c := servers(5).elect(40, 0, 1, 2, 3, 4).with(expecting(5), 0, 1, 2, 3).meet(0, 1, 2, 3)
	c.Agents[4] = replacedVoter(4)
	report := reportOn(t, c)
	if !strings.Contains(report, "Start 1 more server") || strings.Contains(report, "remove-peer") {
		t.Error(report)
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
