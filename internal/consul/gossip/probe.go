package gossip

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"
)

const (
	mostRelays = 3
	// So many pings go along each path that packet loss does not pass for death.
	volleys, volleyGap = 12, 25 * time.Millisecond
	volleysPerDial     = 3

	// How long a probe listens. A member that the pool has given up needs only a
	// last look. A refusal settles it sooner than silence, which may be slowness:
	// Consul itself allows a member one second.
	lastLook, afterRefusal, afterSilence = 300 * time.Millisecond, 800 * time.Millisecond, 1500 * time.Millisecond
	// A relay sends its nack after half a second, unless it is busy or tuned.
	longestProbe = 2500 * time.Millisecond
)

// Probe finds out whether target, an entry of list, is running.
//
// It is Present if it answers a ping to its name, ours or a relayed one. It is
// Absent if it does not, nothing holds a connection open at its address, and the
// pool has given it up, or the address refuses and a relay gets no answer either.
// With vacant the caller knows that nothing serves the address, so no relay is needed.
func (c Client) Probe(ctx context.Context, list List, target Member, vacant bool) Presence {
	if target.State == Left {
		return Absent
	}
	ctx, cancel := context.WithTimeout(ctx, longestProbe)
	defer cancel()
	socket, err := c.openSocket(ctx)
	if err != nil {
		return Unknown
	}
	p := probe{client: c, socket: socket, target: target, pings: make(chan Presence, volleys), vacant: vacant, givenUp: vacant || !target.Running()}
	if !p.givenUp {
		p.relays = chooseRelays(list, target)
	}
	return p.run(ctx)
}

type probe struct {
	client          Client
	socket          *socket
	target          Member
	relays          []netip.AddrPort
	vacant, givenUp bool

	pings chan Presence
	// held counts connections that were accepted and not answered. The kernel of
	// a frozen or starved agent still accepts them.
	held            atomic.Int32
	refused, nacked bool
}

func (p *probe) run(ctx context.Context) Presence {
	start, ticks := time.Now(), time.NewTicker(volleyGap)
	defer ticks.Stop()
	p.sendVolley(ctx, 0)
	for sent := 1; ; {
		select {
		case <-ticks.C:
			if sent < volleys {
				p.sendVolley(ctx, sent)
				sent++
			}
		case reply := <-p.socket.replies:
			if reply.index < volleys && reply.ack {
				return Present
			}
			p.nacked = p.nacked || reply.index < volleys
		case answer := <-p.pings:
			if answer == Present {
				return Present
			}
			p.refused = p.refused || answer == Absent
		case <-ctx.Done():
			return Unknown
		}
		// An ack may be waiting, if this process was held up.
		if len(p.socket.replies)+len(p.pings) == 0 && p.heardNothing(time.Since(start), sent == volleys) {
			if p.givenUp || p.refused {
				return Absent
			}
			return Silent
		}
	}
}

func (p *probe) heardNothing(waited time.Duration, sentAll bool) bool {
	switch {
	// At a vacant address only a waiting gate can accept a connection.
	case p.held.Load() > 0 && !p.vacant:
		return false
	case p.givenUp:
		return p.refused || sentAll && waited >= lastLook
	}
	return sentAll && p.nacked && (waited >= afterSilence || p.refused && waited >= afterRefusal)
}

func (p *probe) sendVolley(ctx context.Context, number int) {
	seqNo := p.socket.base + uint32(number)
	// A member denies its death only a few times, and adds that to any ack. Pings of ours
	// that have piled up on the way to a silent one would use them all up when it returns.
	if number == 0 || p.refused || p.givenUp {
		p.socket.send(p.target.Addr, p.client.pingMessage(seqNo, p.target.Name))
	}
	for _, relay := range p.relays {
		p.socket.send(relay, relayMessage(seqNo, p.target))
	}
	if number%volleysPerDial == 0 {
		go func() { p.pings <- p.pingOverTCP(ctx) }()
	}
}

func (p *probe) pingOverTCP(ctx context.Context) Presence {
	conn, err := Dial(ctx, p.target.Addr)
	if err != nil {
		return p.client.judgePing(pingReply{}, err)
	}
	p.held.Add(1)
	r, err := p.client.pingOver(ctx, conn, p.target.Name, p.client.sendingKey())
	answer := p.client.judgePing(r, err)
	// An agent of another pool, which has taken the address over, answers too.
	if answer == Absent || err == nil && !r.ack {
		p.held.Add(-1)
		return Absent
	}
	return answer
}

// chooseRelays starts with the peer that gave the list, which is known to run.
func chooseRelays(list List, target Member) []netip.AddrPort {
	relays := []netip.AddrPort{list.From}
	for _, i := range rand.Perm(len(list.Members)) {
		m := list.Members[i]
		if len(relays) < mostRelays && m.State == Alive && m.Addr != target.Addr && !slices.Contains(relays, m.Addr) {
			relays = append(relays, m.Addr)
		}
	}
	return relays
}
