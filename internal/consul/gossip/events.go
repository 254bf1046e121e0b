package gossip

import "github.com/consul-init/consul-init/internal/consul/msgpack"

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

// event is a user event of serf's.
type event struct {
	time    uint64
	payload string
}

// events returns the user events of a name. Serf keeps them in a ring with a slot for each time, nil if unused:
//
//	Events: [{LTime: 7, Events: [{Name: ..., Payload: ...}]}, nil, ...]
func (l List) events(name string) []event {
	var found []event
	for _, slot := range elements(l.serfField("Events")) {
		time := msgpack.FromBytes(field(slot, "LTime")).Uint64()
		for _, e := range elements(field(slot, "Events")) {
			if textField(e, "Name") == name {
				found = append(found, event{time: time, payload: textField(e, "Payload")})
			}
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
