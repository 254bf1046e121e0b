package gossip

import (
	"context"
	"math"
	"net/netip"

	"github.com/tinylib/msgp/msgp"
)

// Consul heeds only the events whose name starts with "consul:", so no watch sees this one.
const stoppingEvent = "consul-init:stopping"

// EventClock returns a time of serf's that is later than every event in the list.
func (l List) EventClock() (clock uint64) {
	if len(l.serfState) > 0 {
		clock, _, _ = msgp.ReadUint64Bytes(field(l.serfState[1:], "EventLTime"))
	}
	return clock
}

// Stopping returns when, by that clock, each server last said that it is about to stop.
func (l List) Stopping() map[string]uint64 {
	said := map[string]uint64{}
	for _, e := range l.events(stoppingEvent) {
		said[e.payload] = max(said[e.payload], e.time)
	}
	return said
}

// SayStopping gives peers that event, for the server called name. clock is the EventClock of a fresh list.
func (c Client) SayStopping(ctx context.Context, name string, clock uint64, peers []netip.AddrPort) error {
	const typeUser, serfUserEvent = 8, 3
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, err := c.openSocket(ctx)
	if err != nil {
		return err
	}
	event := message{typeUser, serfUserEvent}.record(3).
		number("LTime", uint32(min(clock, math.MaxUint32))).raw("Name", []byte(stoppingEvent)).raw("Payload", []byte(name))
	// Each peer passes it on to the others, so a lost packet does no harm.
	for _, peer := range peers {
		socket.send(peer, event)
	}
	return nil
}
