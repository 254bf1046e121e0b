package handover

import (
	"testing"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

func TestWhichListIsBestInformed(t *testing.T) {
	alive := gossip.Member{Name: "f", Addr: addrOf("f"), Incarnation: 1}
	dead := gossip.Member{Name: "f", Addr: addrOf("f"), Incarnation: 1, State: gossip.Dead}
	refuted := gossip.Member{Name: "f", Addr: addrOf("f"), Incarnation: 2}
	successor := gossip.Member{Name: "f", Addr: addrOf("n"), Incarnation: 3}
	for name, c := range map[string]struct {
		a, b gossip.Member
		want string
	}{
		"equals":                          {a: alive, b: alive, want: "a"},
		"one has missed the death":        {a: alive, b: dead, want: "b"},
		"one has missed the denial":       {a: dead, b: refuted, want: "b"},
		"one does not list it":            {b: alive, want: "b"},
		"one knows the running successor": {a: successor, b: dead, want: "b"},
	} {
		lists := []gossip.List{
			{From: addrOf("a"), Members: []gossip.Member{c.a}},
			{From: addrOf("b"), Members: []gossip.Member{c.b}},
		}
		if got := BestInformed(lists, Subject{Addr: addrOf("n"), Runs: true}, alive); got.From != addrOf(c.want) {
			t.Errorf("%s: got the list of %v", name, got.From)
		}
	}
}
