package election

import (
	"strings"
	"testing"
)

func TestServersOfOtherClustersAreLeftOut(t *testing.T) {
	ours := withLog("a", 1, 10)
	// The neighbour has taken the address of our voter c.
	neighbour := leads(Server{Name: "neighbour", ID: "x", Addr: addrOf(3), Log: &Log{Voters: []Voter{{Addr: addrOf(3)}}}})
	listed := func(s Server) Found { return Found{Server: s, Listed: true, WasListed: true} }
	dropped := func(s Server) Found { return Found{Server: s, WasListed: true} }
	unlisted := func(s Server) Found { return Found{Server: s} }
	for _, c := range []struct {
		name  string
		self  Server
		found []Found
		want  string
	}{
		{"a voter knows its own", ours, []Found{listed(neighbour), unlisted(asItTells(withLog("b", 9, 10)))}, "b"},
		{"and any empty server", ours, []Found{unlisted(emptyAt(2))}, "empty"},
		{"and one that lists a voter", ours, []Found{{Server: asItTells(withLog("new", 9, 10)), KnowsIDs: []string{"c"}}}, "new"},
		{"an empty server goes by its entries", emptyAt(2), []Found{listed(asItTells(ours)), unlisted(neighbour)}, "a"},
		{"and by their voters", emptyAt(2), []Found{listed(asItTells(ours)), unlisted(asItTells(withLog("c", 3, 10)))}, "a c"},
		{"it hears a caller", emptyAt(2), []Found{unlisted(ours)}, "a"},
		{"but not beside a whole new cluster", emptyAt(2), []Found{listed(emptyAt(8)), listed(emptyAt(9)), unlisted(ours)}, "empty empty"},
		{"unless its entries once gave it", emptyAt(2), []Found{listed(emptyAt(8)), listed(emptyAt(9)), dropped(ours)}, "empty empty a"},
		{"nor does another leader replace that", emptyAt(2), []Found{listed(neighbour), dropped(ours)}, "a"},
		{"a log that wants no vote of it is forgotten", emptyAt(7), []Found{listed(neighbour), dropped(ours)}, "neighbour"},
	} {
		var names []string
		for _, s := range SelectOurs(c.self, 3, c.found) {
			names = append(names, s.Name)
		}
		if got := strings.Join(names, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
