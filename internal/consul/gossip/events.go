package gossip

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
)

// LastElected returns the name in the newest consul:new-leader event that the peer holds, if any,
// and its time by serf's clock. A peer holds the last 512 events that came while it ran.
func (l List) LastElected() (name string, newest uint64) {
	for _, e := range l.events("consul:new-leader") {
		if e.time >= newest {
			name = e.payload
			newest = e.time
		}
	}
	return name, newest
}

// EventClock returns a time by serf's clock that is later than every event in the list.
func (l List) EventClock() uint64 {
	return msgpack.FromBytes(l.serfField("EventLTime")).Uint64()
}

// ShowsLeader reports whether the server that was last elected is alive.
// It is false for a peer that has started since that election, and so lacks its event.
func (l List) ShowsLeader() bool {
	elected, _ := l.LastElected()
	leader, listed := l.Named(elected)
	return listed && leader.State == Alive
}

// userEventPrefix starts the name of each event that `consul event` fires. No watch sees any other.
const userEventPrefix = "consul:event:"

// HandsOverUserEvents reports whether an introduction to theirs would make the agent
// whose list is ours deliver a user event. Consul's own join would spare it all of them.
func HandsOverUserEvents(ours, theirs List) bool {
	held := ours.allEvents()
	// Serf ignores the events that its snapshot says it has seen. Its clock
	// shows how far those go, as long as nothing else can have moved it.
	var ignoredBefore uint64
	if len(ours.Members) == 1 && len(held) == 0 {
		ignoredBefore = ours.EventClock()
	}
	return slices.ContainsFunc(theirs.allEvents(), func(e event) bool {
		return strings.HasPrefix(e.name, userEventPrefix) && e.time >= ignoredBefore && !slices.Contains(held, e)
	})
}

// event is a user event of serf's.
type event struct {
	time          uint64
	name, payload string
}

// events returns the events of a name.
func (l List) events(name string) []event {
	return slices.DeleteFunc(l.allEvents(), func(e event) bool { return e.name != name })
}

// allEvents returns the events that the peer holds. Serf keeps them in a ring with a slot for each time, nil if unused:
//
//	Events: [{LTime: 7, Events: [{Name: ..., Payload: ...}]}, nil, ...]
func (l List) allEvents() []event {
	var found []event
	for _, slot := range elements(l.serfField("Events")) {
		time := msgpack.FromBytes(field(slot, "LTime")).Uint64()
		for _, e := range elements(field(slot, "Events")) {
			found = append(found, event{time: time, name: textField(e, "Name"), payload: textField(e, "Payload")})
		}
	}
	return found
}

func (l List) serfField(key string) []byte {
	if len(l.serfState) == 0 {
		return nil
	}
	// The first byte is the type of serf's message.
	return field(l.serfState[1:], key)
}

// field looks key up in the map that data starts with. It returns the bytes from the key's value on, or nil.
func field(data []byte, key string) []byte {
	in := msgpack.FromBytes(data)
	for name := range in.Map() {
		if string(name) == key {
			return in.Rest()
		}
		in.Skip()
	}
	return nil
}

func textField(data []byte, key string) string {
	return string(msgpack.FromBytes(field(data, key)).Bytes())
}

// elements returns, for each element of the array that data starts with, the bytes from that element on.
func elements(data []byte) [][]byte {
	var all [][]byte
	in := msgpack.FromBytes(data)
	for range in.Array() {
		all = append(all, in.Rest())
		in.Skip()
	}
	return all
}
