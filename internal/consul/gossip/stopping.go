package gossip

import (
	"context"
	"math"
	"net/netip"
)

// stoppingEvent is a serf user event by which a server says that it is about to stop.
// Consul heeds only the events whose name starts with "consul:", so no watch sees this one.
const stoppingEvent = "consul-init:stopping"

// Stopping returns when, by serf's clock, each server last said that it is about to stop.
func (l List) Stopping() map[string]uint64 {
	said := map[string]uint64{}
	for _, e := range l.events(stoppingEvent) {
		said[e.payload] = max(said[e.payload], e.time)
	}
	return said
}

// SayStopping tells peers that the server called name is about to stop. clock is the EventClock of a fresh list.
func (c Client) SayStopping(ctx context.Context, name string, clock uint64, peers []netip.AddrPort) error {
	// Serf's messages travel as memberlist's user messages, with a type byte of their own.
	const serfUserEvent = 3
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, err := c.openSocket(ctx)
	if err != nil {
		return err
	}

	event := message{typeUser, serfUserEvent}.record(3).
		number("LTime", uint32(min(clock, math.MaxUint32))).
		raw("Name", []byte(stoppingEvent)).
		raw("Payload", []byte(name))
	// Each peer passes it on to the others, so a lost packet does no harm.
	for _, peer := range peers {
		socket.send(peer, event)
	}
	return nil
}
