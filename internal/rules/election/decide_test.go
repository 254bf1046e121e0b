package election

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"
)

func addrOf(host int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(host)}), 8300)
}

// The voters a, b and c had the hosts 1, 2 and 3.
var threeVoters = []Voter{{ID: "a", Addr: addrOf(1)}, {ID: "b", Addr: addrOf(2)}, {ID: "c", Addr: addrOf(3)}}

func withLog(id string, host int, index uint64) Server {
	return Server{Name: id, ID: id, Addr: addrOf(host), Log: &Log{Last: Position{Term: 2, Index: index}, Voters: threeVoters}}
}

func emptyAt(host int) Server { return Server{Name: "empty", Addr: addrOf(host)} }

func runs(s Server) Server {
	s.Runs = true
	return s
}

func leads(s Server) Server {
	s.Leads = true
	return runs(s)
}

func underID(id string, s Server) Server {
	s.ID = id
	return s
}

// asItTells is a running server as others see it: it tells only the addresses of its voters.
func asItTells(s Server) Server {
	s.Log = &Log{Last: s.Log.Last, Voters: []Voter{{Addr: addrOf(1)}, {Addr: addrOf(2)}, {Addr: addrOf(3)}}}
	return runs(s)
}

// counting has a log whose voters are the given ones of a, b and c.
func counting(s Server, ids ...string) Server {
	voters := slices.DeleteFunc(slices.Clone(threeVoters), func(v Voter) bool { return !slices.Contains(ids, v.ID) })
	s.Log = &Log{Last: s.Log.Last, Voters: voters}
	return s
}

func TestDecide(t *testing.T) {
	older := withLog("a", 1, 10)
	empty := emptyAt(2)
	newest := withLog("c", 3, 20)
	laterTerm := withLog("a", 1, 10)
	laterTerm.Log.Last.Term++
	type others = []Server
	for _, c := range []struct {
		name   string
		self   Server
		others others
		want   Reason
	}{
		// The table of docs/empty-disks.md.
		{"an older log runs, and the empty server starts", empty, others{runs(older)}, VotersAway},
		{"the empty server runs, and the older log starts", older, others{runs(empty)}, VotersAway},
		{"the newest comes back", newest, others{runs(empty), older}, MayStart},
		{"the older log lets it go first", older, others{runs(empty), newest}, NewestFirst},
		{"and then waits for its election", older, others{runs(empty), runs(newest)}, LeaderFirst},
		{"so does the empty server", empty, others{runs(older), runs(newest)}, LeaderFirst},
		{"all follow a leader", empty, others{leads(newest)}, MayStart},
		{"two are empty, and the third runs", empty, others{runs(older), emptyAt(3)}, MayStart},

		{"a first start", empty, others{emptyAt(1)}, MayStart},
		{"no server is empty", older, nil, MayStart},
		{"the empty server only waits", older, others{empty}, MayStart},
		{"a later term beats a longer log", laterTerm, others{runs(empty), newest}, MayStart},

		{"a new address and a new ID hold no place", emptyAt(9), others{runs(older)}, MayStart},
		{"a voter's ID holds its place anywhere", underID("b", emptyAt(9)), others{runs(older)}, VotersAway},
		{"a kept ID may be a voter's", underID("b", emptyAt(9)), others{asItTells(older)}, VotersAway},
		{"and so it waits for the leader", underID("b", emptyAt(9)), others{asItTells(older), asItTells(newest)}, LeaderFirst},
		{"a new ID may not", emptyAt(9), others{asItTells(older)}, MayStart},
		{"our own log tells whose ID it is", older, others{runs(underID("b", emptyAt(9))), asItTells(newest)}, LeaderFirst},
		{"a log under another ID is not the voter's", older, others{runs(withLog("x", 2, 5))}, VotersAway},
		{"no voter has its disk", empty, others{emptyAt(1), runs(withLog("x", 3, 5))}, MayStart},
		{"voters that have swapped addresses", withLog("a", 2, 10), others{runs(withLog("b", 1, 20))}, MayStart},
		{"the empty server has the newest one's old address", older, others{runs(emptyAt(3)), withLog("c", 9, 20)}, NewestFirst},
		{"until that one runs", older, others{runs(emptyAt(3)), runs(withLog("c", 9, 20))}, MayStart},

		{"the newest log is that of a server that has left", empty, others{runs(older), runs(counting(newest, "a", "b"))}, NoSafeElection},
		{"a removed server runs with its older log", empty, others{runs(older), runs(counting(newest, "b", "c"))}, NoSafeElection},
		{"one that only waits holds nobody", empty, others{older, runs(counting(newest, "b", "c"))}, MayStart},
		{"since it starts last", older, others{empty, runs(counting(newest, "b", "c"))}, LeaderFirst},

		{"empty servers would bootstrap", emptyAt(8), others{runs(empty), runs(emptyAt(9)), older}, VotersAway},
		{"also with no voter's place", emptyAt(7), others{runs(emptyAt(8)), emptyAt(9), older}, WouldBootstrap},
		{"but not beside data that runs", emptyAt(7), others{runs(emptyAt(8)), emptyAt(9), runs(older)}, MayStart},
	} {
		got := Decide(View{Self: c.self, Others: c.others, Expect: 3, Watched: SecondLook})
		if got.Reason != c.want {
			t.Errorf("%s: got %v, want reason %d", c.name, got, c.want)
		}
	}
}

// The two that run have a voter at an address that the third has never heard of.
func TestAnEmptyServerWithANewIDHoldsNoVoterBack(t *testing.T) {
	logOf := func(id string, host int, index uint64, voters []Voter) Server {
		return Server{ID: id, Addr: addrOf(host), Log: &Log{Last: Position{Term: 2, Index: index}, Voters: voters}}
	}
	before := append(slices.Clone(threeVoters), Voter{ID: "d", Addr: addrOf(4)}, Voter{ID: "e", Addr: addrOf(5)})
	told := []Voter{{Addr: addrOf(1)}, {Addr: addrOf(2)}, {Addr: addrOf(3)}, {Addr: addrOf(4)}, {Addr: addrOf(8)}}
	for id, want := range map[string]Reason{"new": MayStart, "e": LeaderFirst} {
		others := []Server{runs(logOf("b", 2, 20, told)), runs(logOf("c", 3, 30, told)), runs(underID(id, emptyAt(9)))}
		if got := Decide(View{Self: logOf("a", 1, 10, before), Others: others}); got.Reason != want {
			t.Errorf("beside an empty server with the ID %q: got %v", id, got)
		}
	}
}

func TestASecondLookHoldsBackNoElection(t *testing.T) {
	a := withLog("a", 1, 10)
	b := withLog("b", 2, 10)
	for _, c := range []struct {
		name  string
		view  View
		looks bool
	}{
		{"a voter that is alone", View{Self: a, Vacant: 2}, true},
		{"the same after a second", View{Self: a, Vacant: 2, Watched: time.Second}, false},
		{"but not beside a server that is slow to answer", View{Self: a, Slow: 1, Watched: 9 * time.Second}, true},
		{"unless that lasts", View{Self: a, Slow: 1, Watched: 10 * time.Second}, false},
		{"a voter that completes a quorum", View{Self: a, Others: []Server{runs(b)}, Unheard: 1, Slow: 1}, false},
		{"two that wait, before the third address has answered", View{Self: a, Others: []Server{b}, Unheard: 1}, true},
		{"and after", View{Self: a, Others: []Server{b}, Vacant: 1}, false},
		{"a new server that is alone", View{Self: emptyAt(1), Expect: 3, Vacant: 2}, true},
		{"one with nobody to look for", View{Self: emptyAt(1), Expect: 3}, false},
		{"one that sees all it expects", View{Self: emptyAt(1), Others: []Server{emptyAt(2), emptyAt(3)}, Expect: 3, Vacant: 1}, false},
		{"one that elects itself", View{Self: emptyAt(1), Expect: 1, Unheard: 2}, false},
	} {
		if got := Decide(c.view); got.Waits() != c.looks {
			t.Errorf("%s: got %v", c.name, got)
		}
	}
}

func TestWhenAServerIsNeeded(t *testing.T) {
	a := withLog("a", 1, 10)
	b := withLog("b", 2, 10)
	c := withLog("c", 3, 10)
	for name, test := range map[string]struct {
		others []Server
		needed bool
	}{
		"alone":                     {nil, false},
		"beside one that runs":      {[]Server{runs(b)}, true},
		"beside one that waits":     {[]Server{b}, true},
		"beside an empty one":       {[]Server{runs(emptyAt(2))}, false},
		"beside a quorum that runs": {[]Server{runs(b), runs(c)}, false},
	} {
		if got := (View{Self: a, Others: test.others}).NeedsSelf(); got != test.needed {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func ExampleDecide() {
	older := runs(withLog("a", 1, 10))
	fmt.Println(Decide(View{Self: emptyAt(2), Others: []Server{older}, Expect: 3}).Away)
	// Output: [{c 10.0.0.3:8300}]
}
