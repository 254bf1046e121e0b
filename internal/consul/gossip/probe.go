package gossip

import (
	"context"
	"iter"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"
)

const (
	mostRelays = 3
	// Where an address refuses, so many pings go along each path that packet loss does not pass for death.
	pingRounds = 12
	pingGap    = 25 * time.Millisecond
	// Every third round also pings over TCP.
	roundsPerDial = 3
	// A relay reports a failure after half a second. While none has, all are asked again, at these pauses.
	reportIsOverdue = 650 * time.Millisecond
	reminderGap     = 200 * time.Millisecond
)

// Evidence is what a probe has seen so far.
type Evidence struct {
	// Answered means that the member acked a ping to its name, ours or a relayed one.
	Answered bool
	// Refused means that nothing listens at its address, or that another agent does.
	Refused bool
	// RelayFailed means that another member pinged it for us, and got no answer.
	RelayFailed bool
	// HoldsConnection means that a connection was accepted, and has not been answered.
	HoldsConnection bool
	// SentAll means that the last round of pings has gone out.
	SentAll bool
	Waited  time.Duration
}

// Probe pings target over UDP, over TCP, and through a few members of relays, which may
// be empty. It yields the evidence whenever that changes or time passes, until ctx ends.
func (c Client) Probe(ctx context.Context, target Member, relays List) iter.Seq[Evidence] {
	return func(yield func(Evidence) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		socket, err := c.openSocket(ctx)
		if err != nil {
			return
		}
		p := probe{
			client:   c,
			socket:   socket,
			target:   target,
			relays:   chooseRelays(relays, target),
			tcpPings: make(chan Presence, pingRounds),
		}
		p.run(ctx, yield)
	}
}

type probe struct {
	client Client
	socket *socket
	target Member
	relays []netip.AddrPort

	tcpPings chan Presence
	// held counts the connections that were accepted and not answered.
	held     atomic.Int32
	sent     int
	evidence Evidence
}

func (p *probe) run(ctx context.Context, yield func(Evidence) bool) {
	started := time.Now()
	ticks := time.NewTicker(pingGap)
	defer ticks.Stop()
	reminder := time.After(reportIsOverdue)
	p.sendRound(ctx)
	for {
		select {
		case <-reminder:
			if !p.evidence.RelayFailed {
				p.askRelays(p.relays, p.socket.base)
				reminder = time.After(reminderGap)
			}
		case <-ticks.C:
			if p.sent < pingRounds {
				p.sendRound(ctx)
			}
		case reply := <-p.socket.replies:
			p.hearPacket(reply)
		case presence := <-p.tcpPings:
			p.hearTCP(presence)
		case <-ctx.Done():
			return
		}
		// If this process was held up, an ack may be waiting. It is read before time counts against the member.
		unread := len(p.socket.replies) + len(p.tcpPings)
		if unread > 0 && !p.evidence.Answered {
			continue
		}
		p.evidence.HoldsConnection = p.held.Load() > 0
		p.evidence.SentAll = p.sent == pingRounds
		p.evidence.Waited = time.Since(started)
		if !yield(p.evidence) {
			return
		}
	}
}

func (p *probe) hearPacket(reply packetReply) {
	switch {
	case reply.index >= pingRounds:
		// It answers no ping of ours.
	case reply.ack:
		p.evidence.Answered = true
	default:
		p.evidence.RelayFailed = true
	}
}

func (p *probe) hearTCP(presence Presence) {
	switch presence {
	case Present:
		p.evidence.Answered = true
	case Absent:
		if !p.evidence.Refused {
			p.sent = 0 // the relays get all their rounds, however late the refusal has come
		}
		p.evidence.Refused = true
	}
}

func (p *probe) sendRound(ctx context.Context) {
	seqNo := p.socket.base + uint32(p.sent)
	// A member that is suspected denies it only a few times, and adds that denial to any ack.
	// Pings of ours that pile up while it is silent would use all its denials up when it returns.
	if p.sent == 0 || p.evidence.Refused || len(p.relays) == 0 {
		p.socket.send(p.target.Addr, p.client.pingMessage(seqNo, p.target.Name))
	}
	p.askRelays(p.relaysOfRound(), seqNo)
	if p.sent%roundsPerDial == 0 {
		go func() { p.tcpPings <- p.pingOverTCP(ctx) }()
	}
	p.sent++
}

func (p *probe) askRelays(relays []netip.AddrPort, seqNo uint32) {
	for _, relay := range relays {
		p.socket.send(relay, indirectPingMessage(seqNo, p.target))
	}
}

// relaysOfRound asks much of the relays only if the target's host has shown that it is there.
//
// A packet to a host that has gone from the local network waits for ARP, for 3 s, in its sender's buffer.
// A few hundred of them fill a relay's buffer, which stops all its gossip.
func (p *probe) relaysOfRound() []netip.AddrPort {
	switch {
	case p.evidence.Refused:
		return p.relays
	case p.sent == 0:
		return p.relays[:min(len(p.relays), 1)]
	}
	return nil
}

func (p *probe) pingOverTCP(ctx context.Context) Presence {
	conn, err := Dial(ctx, p.target.Addr)
	if err != nil {
		return p.client.presenceFrom(pingReply{}, err)
	}
	p.held.Add(1)
	reply, err := p.client.pingOver(ctx, conn, p.target.Name, p.client.sendingKey())
	presence := p.client.presenceFrom(reply, err)
	// An agent of another pool, which has taken the address over, replies with an error.
	anotherAgentReplied := err == nil && !reply.ack
	if presence == Absent || anotherAgentReplied {
		p.held.Add(-1)
		return Absent
	}
	return presence
}

// chooseRelays starts with the peer that gave the list, which is known to run.
func chooseRelays(list List, target Member) []netip.AddrPort {
	var relays []netip.AddrPort
	if list.From.IsValid() {
		relays = append(relays, list.From)
	}
	for _, i := range rand.Perm(len(list.Members)) {
		m := list.Members[i]
		isNew := m.Addr != target.Addr && !slices.Contains(relays, m.Addr)
		if isNew && m.State == Alive && len(relays) < mostRelays {
			relays = append(relays, m.Addr)
		}
	}
	return relays
}
