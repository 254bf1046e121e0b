package gossip

import (
	"testing"

	"github.com/tinylib/msgp/msgp"
)

// poolWith returns the list of a pool with so many members, an event clock and events.
func poolWith(members int, clock uint32, events ...event) List {
	state := message{2}.record(2).number("EventLTime", clock)
	state = msgp.AppendArrayHeader(msgp.AppendString(state, "Events"), uint32(len(events)))
	for _, e := range events {
		state = state.record(2).number("LTime", uint32(e.time))
		state = msgp.AppendArrayHeader(msgp.AppendString(state, "Events"), 1)
		state = state.record(2).raw("Name", []byte(e.name)).raw("Payload", []byte(e.payload))
	}
	return List{Members: make([]Member, members), serfState: state}
}

func TestWhenAnIntroductionHandsOverUserEvents(t *testing.T) {
	elected := event{time: 1, name: "consul:new-leader", payload: "server-0"}
	deploy := event{time: 2, name: "consul:event:deploy", payload: "first"}
	another := event{time: 2, name: "consul:event:deploy", payload: "second"}
	isNew := poolWith(1, 1)

	for name, test := range map[string]struct {
		ours, theirs List
		want         bool
	}{
		"they have had no event":           {ours: isNew, theirs: poolWith(3, 1)},
		"they have had only an election":   {ours: isNew, theirs: poolWith(3, 2, elected)},
		"an event from before its time":    {ours: isNew, theirs: poolWith(3, 3, elected, deploy), want: true},
		"an event that it holds":           {ours: poolWith(2, 3, deploy), theirs: poolWith(3, 3, elected, deploy)},
		"another event of the same time":   {ours: poolWith(1, 3, another), theirs: poolWith(3, 3, deploy), want: true},
		"an event that its snapshot saw":   {ours: poolWith(1, 3), theirs: poolWith(3, 3, deploy)},
		"an event while it was down":       {ours: poolWith(1, 2), theirs: poolWith(3, 3, deploy), want: true},
		"a clock that a peer may have set": {ours: poolWith(2, 3), theirs: poolWith(3, 3, deploy), want: true},
		"only our side has had one":        {ours: poolWith(2, 3, deploy), theirs: poolWith(3, 1)},
	} {
		if got := HandsOverUserEvents(test.ours, test.theirs); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAListShowsALeaderOnlyWhileTheLastElectedIsAlive(t *testing.T) {
	first := event{time: 1, name: "consul:new-leader", payload: "dead"}
	second := event{time: 2, name: "consul:new-leader", payload: "alive"}
	third := event{time: 3, name: "consul:new-leader", payload: "dead"}
	for name, c := range map[string]struct {
		events []event
		want   bool
	}{
		"no election":        {},
		"it is alive":        {events: []event{first, second}, want: true},
		"a later one is not": {events: []event{third, second}},
	} {
		list := poolWith(0, 4, c.events...)
		list.Members = []Member{{Name: "alive", State: Alive}, {Name: "dead", State: Dead}}
		if got := list.ShowsLeader(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
