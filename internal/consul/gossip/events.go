package gossip

import "github.com/tinylib/msgp/msgp"

// LastElected returns the name in the newest consul:new-leader event that the
// peer holds, if any, and its time by serf's clock. A peer holds the last 512 events that came while it ran.
func (l List) LastElected() (name string, newest uint64) {
	for _, e := range l.events("consul:new-leader") {
		if e.time >= newest {
			newest, name = e.time, e.payload
		}
	}
	return name, newest
}

type event struct {
	time    uint64
	payload string
}

func (l List) events(name string) (events []event) {
	if len(l.serfState) == 0 {
		return nil
	}
	// The first byte is the type of serf's message.
	for _, slot := range elements(field(l.serfState[1:], "Events")) {
		time, _, _ := msgp.ReadUint64Bytes(field(slot, "LTime"))
		for _, e := range elements(field(slot, "Events")) {
			if text(field(e, "Name")) == name {
				events = append(events, event{time, text(field(e, "Payload"))})
			}
		}
	}
	return events
}

// field returns data from the value of a map's key on, or nil.
func field(data []byte, key string) []byte {
	count, rest, err := msgp.ReadMapHeaderBytes(data)
	for ; err == nil && count > 0; count-- {
		var name []byte
		if name, rest, err = msgp.ReadMapKeyZC(rest); err != nil {
			break
		}
		if string(name) == key {
			return rest
		}
		rest, err = msgp.Skip(rest)
	}
	return nil
}

// elements returns data from each element of an array on.
func elements(data []byte) (all [][]byte) {
	count, rest, err := msgp.ReadArrayHeaderBytes(data)
	for ; err == nil && count > 0; count-- {
		all = append(all, rest)
		rest, err = msgp.Skip(rest)
	}
	return all
}

// text takes both a string and bytes, which versions mix.
func text(data []byte) string {
	value, _, _ := msgp.ReadMapKeyZC(data)
	return string(value)
}
