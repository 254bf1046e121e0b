package election

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
)

type presence int

const (
	away presence = iota
	waiting
	running
)

// change is what the entry at changeIndex does to server 0.
type change string

const (
	unchanged change = "always votes"
	removed   change = "is removed"
	added     change = "gets its vote"

	changeIndex = 2
)

// world is the whole truth about the servers, also about those that are away. It shares no code with the rule.
type world struct {
	// disks has the index of each server's last entry, or 0 for a lost disk.
	disks    []uint64
	presence []presence
	change   change
	expect   int
	// keepsIDs says whether an empty server comes back under its ID at a new address, or under a new ID at its address.
	keepsIDs bool
	// hidesIDs says that a running server tells only the addresses of its voters, as Consul does.
	hidesIDs bool
	// moved has a bit for each server that has taken its disk to a new address.
	moved int
}

func (w world) String() string {
	return fmt.Sprintf("disks %v, presence %v (0 away, 1 waiting, 2 running), server 0 %s, keeps IDs %v, hides IDs %v, moved %b",
		w.disks, w.presence, w.change, w.keepsIDs, w.hidesIDs, w.moved)
}

// everyWorld yields each mix of n servers, with logs of up to longest entries.
func everyWorld(n int, longest uint64, c change) iter.Seq[world] {
	return func(yield func(world) bool) {
		kinds := 3 * (int(longest) + 1)
		for number := range int(math.Pow(float64(kinds), float64(n))) {
			w := world{expect: 3, change: c}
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

// votes reports whether a log that ends at last has the server as a voter.
func (w world) votes(server int, last uint64) bool {
	if server > 0 || w.change == unchanged {
		return true
	}
	return (last >= changeIndex) == (w.change == added)
}

type trait func(disk uint64, is presence) bool

func (w world) count(has trait) int {
	n := 0
	for i, disk := range w.disks {
		if has(disk, w.presence[i]) {
			n++
		}
	}
	return n
}

// isQuorum reports whether most voters of the log that ends at last have the trait.
func (w world) isQuorum(last uint64, has trait) bool {
	lead := 0
	for i, disk := range w.disks {
		switch {
		case !w.votes(i, last):
		case has(disk, w.presence[i]):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

// newestInSight is 0 if no server with a log waits or runs.
func (w world) newestInSight() uint64 {
	var newest uint64
	for i, disk := range w.disks {
		if w.presence[i] != away {
			newest = max(newest, disk)
		}
	}
	return newest
}

// winners are the logs that the running servers could elect.
func (w world) winners() []uint64 {
	var logs []uint64
	for i, candidate := range w.disks {
		stands := w.presence[i] == running && candidate > 0 && w.votes(i, candidate)
		if stands && w.isQuorum(candidate, func(disk uint64, is presence) bool { return is == running && disk <= candidate }) {
			logs = append(logs, candidate)
		}
	}
	return logs
}

// canLoseAWrite is true if a log can win that lacks an entry of some disk, and that entry may have been committed.
// It may if the disks that have it, and those that were lost, are a quorum.
func (w world) canLoseAWrite() bool {
	for _, winner := range w.winners() {
		next := winner + 1
		mayBeCommitted := w.isQuorum(next, func(disk uint64, _ presence) bool { return disk >= next || disk == 0 })
		if mayBeCommitted && w.keeps(next) {
			return true
		}
	}
	return false
}

// keeps reports whether a disk has the entry. Nobody can know of a server that is away, and that the newest log does not list.
func (w world) keeps(entry uint64) bool {
	for i, disk := range w.disks {
		isKnown := w.presence[i] != away || w.votes(i, w.newestInSight())
		if isKnown && disk >= entry {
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

func (w world) server(i int) Server {
	s := Server{ID: strconv.Itoa(i), Addr: addrOf(i), Runs: w.presence[i] == running}
	switch {
	case w.disks[i] > 0:
		s.Log = w.log(i)
		if w.moved&(1<<i) != 0 {
			s.Addr = addrOf(100 + i)
		}
	case w.keepsIDs:
		s.Addr = addrOf(100 + i)
	default:
		s.ID = ""
	}
	return s
}

func (w world) log(owner int) *Log {
	log := &Log{Last: Position{Term: 1, Index: w.disks[owner]}}
	for i := range w.disks {
		voter := Voter{ID: strconv.Itoa(i), Addr: addrOf(i)}
		if w.hidesIDs && w.presence[owner] == running {
			voter.ID = ""
		}
		if w.votes(i, w.disks[owner]) {
			log.Voters = append(log.Voters, voter)
		}
	}
	return log
}

// decide asks the rule for each waiting server. Each sees all but those that are away.
func (w world) decide() (allowed []int, reasons []Reason) {
	var servers []Server
	for i := range w.disks {
		servers = append(servers, w.server(i))
	}
	for self, is := range w.presence {
		if is != waiting {
			continue
		}
		v := View{Self: servers[self], Expect: w.expect, Watched: SecondLook}
		for i, is := range w.presence {
			if i != self && is != away {
				v.Others = append(v.Others, servers[i])
			}
		}
		if d := Decide(v); d.Waits() {
			reasons = append(reasons, d.Reason)
		} else {
			allowed = append(allowed, self)
		}
	}
	return allowed, reasons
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

// afterEveryStart is the world without the rule.
func (w world) afterEveryStart() world {
	w.presence = slices.Clone(w.presence)
	for i, is := range w.presence {
		if is == waiting {
			w.presence[i] = running
		}
	}
	return w
}
