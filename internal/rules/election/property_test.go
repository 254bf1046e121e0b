package election

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"testing"
)

type presence int

const (
	away presence = iota
	waiting
	running
)

// world is the whole truth about the voters, also about those that are away. It shares no code with the rule.
type world struct {
	// disks has the index of each voter's last entry, or 0 for a lost disk.
	disks    []uint64
	presence []presence
	expect   int
	// keepsIDs says whether an empty server comes back under its ID at a new address, or under a new ID at its address.
	keepsIDs bool
}

func (w world) String() string {
	return fmt.Sprintf("disks %v, presence %v (0 away, 1 waiting, 2 running), expect %d, keeps IDs %v",
		w.disks, w.presence, w.expect, w.keepsIDs)
}

// everyWorld yields each mix of n voters, with logs of up to longest entries.
func everyWorld(n int, longest uint64) iter.Seq[world] {
	return func(yield func(world) bool) {
		kinds := 3 * (int(longest) + 1)
		for number := range int(math.Pow(float64(kinds), float64(n))) {
			w := world{expect: 3}
			for range n {
				w.presence = append(w.presence, presence(number%3))
				w.disks = append(w.disks, uint64(number%kinds/3))
				number /= kinds
			}
			for _, w.keepsIDs = range []bool{false, true} {
				if !yield(w) {
					return
				}
			}
		}
	}
}

func (w world) quorum() int { return len(w.disks)/2 + 1 }

func (w world) count(matches func(disk uint64, is presence) bool) int {
	n := 0
	for i, disk := range w.disks {
		if matches(disk, w.presence[i]) {
			n++
		}
	}
	return n
}

// winners are the logs that the running servers could elect.
func (w world) winners() []uint64 {
	var logs []uint64
	for i, candidate := range w.disks {
		votes := w.count(func(disk uint64, is presence) bool { return is == running && disk <= candidate })
		if w.presence[i] == running && candidate > 0 && votes >= w.quorum() {
			logs = append(logs, candidate)
		}
	}
	return logs
}

// canLoseAWrite is true if a log can win that lacks an entry of some disk, and that entry may have been committed.
// It may if the disks that have it, and those that were lost, are a quorum.
func (w world) canLoseAWrite() bool {
	for _, winner := range w.winners() {
		have := w.count(func(disk uint64, _ presence) bool { return disk > winner })
		lost := w.count(func(disk uint64, _ presence) bool { return disk == 0 })
		if have > 0 && have+lost >= w.quorum() {
			return true
		}
	}
	return false
}

func (w world) canBootstrapOverData() bool {
	empty := w.count(func(disk uint64, is presence) bool { return disk == 0 && is == running })
	dataRuns := w.count(func(disk uint64, is presence) bool { return disk > 0 && is == running }) > 0
	dataWaits := w.count(func(disk uint64, is presence) bool { return disk > 0 && is == waiting }) > 0
	return empty >= w.expect && dataWaits && !dataRuns
}

func (w world) isSafe() bool { return !w.canLoseAWrite() && !w.canBootstrapOverData() }

func (w world) server(i int, voters []Voter) Server {
	s := Server{ID: voters[i].ID, Addr: voters[i].Addr, Runs: w.presence[i] == running}
	switch {
	case w.disks[i] > 0:
		s.Log = &Log{Last: Position{Term: 1, Index: w.disks[i]}, Voters: voters}
	case w.keepsIDs:
		s.Addr = addrOf(100 + i)
	default:
		s.ID = ""
	}
	return s
}

// mayStart returns the waiting servers that the rule lets go. Each sees all but those that are away.
func (w world) mayStart() []int {
	var voters []Voter
	for i := range w.disks {
		voters = append(voters, Voter{ID: strconv.Itoa(i), Addr: addrOf(i)})
	}
	var allowed []int
	for self, is := range w.presence {
		if is != waiting {
			continue
		}
		v := View{Self: w.server(self, voters), Expect: w.expect, Watched: SecondLook}
		for i, is := range w.presence {
			if i != self && is != away {
				v.Others = append(v.Others, w.server(i, voters))
			}
		}
		if !Decide(v).Waits() {
			allowed = append(allowed, self)
		}
	}
	return allowed
}

// afterStartOf starts those of servers whose bit is set in chosen.
func (w world) afterStartOf(servers []int, chosen int) world {
	w.presence = slices.Clone(w.presence)
	for bit, i := range servers {
		if chosen&(1<<bit) != 0 {
			w.presence[i] = running
		}
	}
	return w
}

// Every state is tried, and from each every start, alone or at the same moment as others. By induction,
// that covers every order of starts. A server that arrives only waits, and so changes no election.
func TestEveryMixOfVotersIsSafeAndLive(t *testing.T) {
	for voters, longest := range map[int]uint64{2: 2, 3: 3, 4: 2, 5: 2} {
		held := 0
		for w := range everyWorld(voters, longest) {
			allowed := w.mayStart()
			held += w.count(func(_ uint64, is presence) bool { return is == waiting }) - len(allowed)
			assertSafe(t, w, allowed)
			assertLive(t, w, allowed)
			assertWaitsOnlyBesideAnEmptyServer(t, w, allowed)
		}
		if held == 0 {
			t.Errorf("of %d voters, none ever waits", voters)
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

// assertLive demands a start wherever no leader can be elected yet. Starts are finite, so a leader follows.
func assertLive(t *testing.T, w world, allowed []int) {
	withData := w.count(func(disk uint64, is presence) bool { return disk > 0 && is != away })
	allAreHere := !slices.Contains(w.presence, away)
	mustForm := withData >= w.quorum() || allAreHere
	if mustForm && withData > 0 && len(w.winners()) == 0 && len(allowed) == 0 {
		t.Fatalf("with %v nobody starts", w)
	}
}

func assertWaitsOnlyBesideAnEmptyServer(t *testing.T, w world, allowed []int) {
	emptyRuns := w.count(func(disk uint64, is presence) bool { return disk == 0 && is == running }) > 0
	logIsSeen := w.count(func(disk uint64, is presence) bool { return disk > 0 && is != away }) > 0
	for i, is := range w.presence {
		applies := logIsSeen && (emptyRuns || w.disks[i] == 0)
		if is == waiting && !applies && !slices.Contains(allowed, i) {
			t.Fatalf("with %v server %d waits", w, i)
		}
	}
}

// The model must be able to see the fault, or the test above proves nothing.
func TestWithoutTheRuleAWriteIsLost(t *testing.T) {
	w := world{disks: []uint64{1, 0, 2}, presence: []presence{running, waiting, away}, expect: 3}
	if !w.isSafe() || w.afterStartOf([]int{1}, 1).isSafe() {
		t.Error("the model does not see that the empty server's start loses a write")
	}
}
