package election

import (
	"fmt"
	"slices"
	"testing"
)

// Every state is tried, and from each every start, alone or at the same moment as others. By induction,
// that covers every order of starts. A server that arrives only waits, and so changes no election.
func TestEveryMixOfVotersIsSafeAndLive(t *testing.T) {
	for servers, longest := range map[int]uint64{2: 2, 3: 3, 4: 3, 5: 2} {
		for _, c := range []change{unchanged, removed, added} {
			t.Run(fmt.Sprintf("%d servers, of which one %s", servers, c), func(t *testing.T) {
				t.Parallel()
				held := 0
				for w := range everyWorld(servers, longest, c) {
					allowed, reasons := w.decide()
					held += len(reasons)
					assertSafe(t, w, allowed)
					assertLive(t, w, allowed, reasons)
					assertWaitsOnlyBesideAnEmptyServer(t, w, allowed)
					assertNeedsAPersonOnlyAfterAChangeOfVoters(t, w, reasons)
				}
				if held == 0 {
					t.Error("none ever waits")
				}
			})
		}
	}
}

// A server that has moved cannot be told from a new one if no log in sight gives the voters' IDs.
// The rule may then wait longer than it would have to, but it stays safe.
func TestEveryMixIsSafeWhereRunningServersTellNoIDs(t *testing.T) {
	for servers, moves := range map[int][]int{3: {0, 1, 2, 3, 6, 7}, 4: {0, 1, 2, 15}, 5: {0, 31}} {
		for _, c := range []change{unchanged, removed, added} {
			t.Run(fmt.Sprintf("%d servers, of which one %s", servers, c), func(t *testing.T) {
				t.Parallel()
				for w := range everyWorld(servers, 2, c) {
					w.hidesIDs = true
					for _, w.moved = range moves {
						allowed, _ := w.decide()
						assertSafe(t, w, allowed)
					}
				}
			})
		}
	}
}

func assertSafe(t *testing.T, w world, allowed []int) {
	if !w.isSafe() {
		return // the harm is done, by servers that consul-init did not hold
	}
	for chosen := range 1 << len(allowed) {
		if next := w.afterStartOf(allowed, chosen); !next.isSafe() {
			t.Fatalf("from %v the rule allows %v", w, next)
		}
	}
}

// assertLive demands a start wherever no leader can be elected yet, or else a call for a person. Starts are finite, so a leader follows.
func assertLive(t *testing.T, w world, allowed []int, reasons []Reason) {
	newest := w.newestInSight()
	quorumIsBack := w.isQuorum(newest, func(disk uint64, is presence) bool { return disk > 0 && is != away })
	allAreHere := !slices.Contains(w.presence, away)
	plainConsulElects := len(w.afterEveryStart().winners()) > 0
	isStuck := len(w.winners()) == 0 && len(allowed) == 0 && !slices.Contains(reasons, NoSafeElection)
	if (quorumIsBack || allAreHere) && plainConsulElects && isStuck {
		t.Fatalf("with %v nobody starts", w)
	}
}

func assertNeedsAPersonOnlyAfterAChangeOfVoters(t *testing.T, w world, reasons []Reason) {
	if w.change == unchanged && slices.Contains(reasons, NoSafeElection) {
		t.Fatalf("with %v a server needs a person", w)
	}
}

func assertWaitsOnlyBesideAnEmptyServer(t *testing.T, w world, allowed []int) {
	emptyRuns := w.count(func(disk uint64, is presence) bool { return disk == 0 && is == running }) > 0
	emptyWaits := w.count(func(disk uint64, is presence) bool { return disk == 0 && is == waiting }) > 0
	newest := w.newestInSight()
	for i, is := range w.presence {
		givesWay := emptyWaits && !w.votes(i, newest)
		applies := newest > 0 && (emptyRuns || w.disks[i] == 0 || givesWay)
		if is == waiting && !applies && !slices.Contains(allowed, i) {
			t.Fatalf("with %v server %d waits", w, i)
		}
	}
}

// The removed server must not get ahead of the empty one, or it would keep that one from ever starting.
func TestAColdStartBesideARemovedServerNeedsNoPerson(t *testing.T) {
	for servers := 3; servers <= 5; servers++ {
		for w := range everyWorld(servers, changeIndex, removed) {
			isCold := w.count(func(_ uint64, is presence) bool { return is != waiting }) == 0
			if isCold && w.disks[0] < changeIndex && w.newestInSight() == changeIndex {
				assertEveryOrderElects(t, w)
			}
		}
	}
}

func assertEveryOrderElects(t *testing.T, w world) {
	if len(w.winners()) > 0 {
		return
	}
	allowed, _ := w.decide()
	if len(allowed) == 0 {
		t.Fatalf("with %v nobody starts", w)
	}
	for chosen := 1; chosen < 1<<len(allowed); chosen++ {
		assertEveryOrderElects(t, w.afterStartOf(allowed, chosen))
	}
}

// The model must be able to see the faults, or the tests above prove nothing.
func TestWithoutTheRuleAWriteIsLost(t *testing.T) {
	for _, w := range []world{
		{disks: []uint64{1, 0, 2}, presence: []presence{running, waiting, away}, change: unchanged},
		{disks: []uint64{1, 0, 2}, presence: []presence{running, waiting, running}, change: removed},
		{disks: []uint64{3, 0, 1}, presence: []presence{running, waiting, running}, change: added},
	} {
		w.expect = 3
		if w.afterEveryStart().isSafe() {
			t.Errorf("with %v, the model does not see that the empty server's start loses a write", w)
		}
	}
}
