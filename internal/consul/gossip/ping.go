package gossip

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"time"

	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/keyring"
)

// pingReply is what came back for a ping over TCP.
type pingReply struct {
	frame
	ack bool
	// refusal is the peer's error text.
	refusal string
}

func (r pingReply) readable() bool { return len(r.body) > 0 }

func decodePingReply(f frame, seqNo uint32) (pingReply, error) {
	r := pingReply{frame: f}
	if !r.readable() {
		return r, nil
	}
	body, _, err := readRecord(f.body[1:])
	switch {
	case err != nil:
		return pingReply{}, errNotMemberlist
	case f.body[0] == typeAck && body.seqNo == seqNo:
		r.ack = true
	case f.body[0] == typeError:
		r.refusal = string(body.errorText)
	default:
		return pingReply{}, errNotMemberlist
	}
	return r, nil
}

func (c Client) ping(ctx context.Context, peer netip.AddrPort, name string, key *keyring.Key) (pingReply, error) {
	conn, err := Dial(ctx, peer)
	if err != nil {
		return pingReply{}, err
	}
	return c.pingOver(ctx, conn, name, key)
}

func (c Client) pingOver(ctx context.Context, conn net.Conn, name string, key *keyring.Key) (pingReply, error) {
	seqNo := rand.Uint32()
	f, err := c.exchange(ctx, conn, c.pingMessage(seqNo, name), key, maxShortReply)
	if err != nil {
		return pingReply{}, err
	}
	return decodePingReply(f, seqNo)
}

// Ping asks over TCP whether the agent called name is at addr. An empty name
// stands for any agent. Absent means that nothing listens there, or another agent does.
func (c Client) Ping(ctx context.Context, addr netip.AddrPort, name string) Presence {
	return c.presenceFrom(c.ping(ctx, addr, name, c.sendingKey()))
}

func (c Client) presenceFrom(r pingReply, err error) Presence {
	switch {
	case err == nil && r.ack && c.accepts(r.frame):
		return Present
	case neterr.Refused(err), errors.Is(err, errHungUp):
		return Absent
	}
	return Unknown
}

// PingUDP is Ping over UDP, where silence proves nothing. It asks until ctx ends.
func (c Client) PingUDP(ctx context.Context, addr netip.AddrPort, name string) Presence {
	return c.pingUntilAck(ctx, addr, func(seqNo uint32) message { return c.pingMessage(seqNo, name) })
}

// PingThrough asks relay to ping target, until ctx ends.
// Silent means that relay answered, and never reached it.
func (c Client) PingThrough(ctx context.Context, relay netip.AddrPort, target Member) Presence {
	return c.pingUntilAck(ctx, relay, func(seqNo uint32) message { return indirectPingMessage(seqNo, target) })
}

// pingUntilAck repeats a ping until it is acked or ctx ends. It returns Silent if only nacks came.
func (c Client) pingUntilAck(ctx context.Context, to netip.AddrPort, ping func(seqNo uint32) message) Presence {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, err := c.openSocket(ctx)
	if err != nil {
		return Unknown
	}

	presence := Unknown
	again := newPacer()
	for {
		select {
		case <-again.next:
			socket.send(to, ping(socket.base))
			again.widen()
		case reply := <-socket.replies:
			if reply.index != 0 {
				continue // it answers no ping of ours
			}
			if reply.ack {
				return Present
			}
			presence = Silent
		case <-ctx.Done():
			return presence
		}
	}
}

// TryUDP tells whether UDP reaches a peer. It waits twice for an ack, each time for the length of silence.
// It returns Absent only if answersTCP shows, before and after the second wait, that the peer runs.
// Otherwise the peer may just be slow, or have stopped.
func (c Client) TryUDP(
	ctx context.Context, addr netip.AddrPort, silence time.Duration, answersTCP func() bool,
) Presence {
	// So many pings go out after the first silence that packet loss does not pass for a firewall.
	const morePingers = 4
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	acks := make(chan struct{}, 1+morePingers)
	ping := func() {
		if c.PingUDP(ctx, addr, "") == Present {
			acks <- struct{}{}
		}
	}
	awaitAck := func() bool {
		select {
		case <-acks:
			return true
		case <-ctx.Done():
		case <-time.After(silence):
		}
		return len(acks) > 0
	}

	go ping()
	if awaitAck() {
		return Present
	}
	for range morePingers {
		go ping()
	}
	if !answersTCP() {
		return Unknown
	}
	if awaitAck() {
		return Present
	}
	if !answersTCP() || len(acks) > 0 {
		return Unknown
	}
	return Absent
}
