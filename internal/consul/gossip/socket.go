package gossip

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"time"
)

// socket sends packets, and yields the acks and nacks that come back.
type socket struct {
	client Client
	conn   *net.UDPConn
	// base is the first of its sequence numbers.
	base    uint32
	replies chan packetReply
}

type packetReply struct {
	// index is the sequence number, counted from the socket's base.
	index uint32
	ack   bool
}

// openSocket returns a socket that closes when ctx ends.
func (c Client) openSocket(ctx context.Context) (*socket, error) {
	// Left to choose, Go takes IPv4 alone on a host that lacks 127.0.0.1.
	conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv6unspecified})
	if err != nil {
		conn, err = net.ListenUDP("udp4", nil)
	}
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })

	s := &socket{
		client:  c,
		conn:    conn,
		base:    rand.Uint32N(1 << 31),
		replies: make(chan packetReply, 1024),
	}
	go s.receive(ctx)
	return s, nil
}

// send may lose the packet, as the network may.
func (s *socket) send(to netip.AddrPort, m message) {
	if key := s.client.sendingKey(); key != nil {
		m = seal(*key, m, nil)
	}
	_, _ = s.conn.WriteToUDPAddrPort(m, to)
}

func (s *socket) receive(ctx context.Context) {
	buffer := make([]byte, maxPacketSize)
	for ctx.Err() == nil {
		n, err := s.conn.Read(buffer)
		if err != nil {
			continue // Windows reports an unreachable port here
		}
		for _, reply := range s.client.decodePacket(buffer[:n]) {
			reply.index -= s.base
			select {
			case s.replies <- reply:
			case <-ctx.Done():
			}
		}
	}
}

// pacer times the repeats of a packet: at once, and then ever more slowly.
type pacer struct {
	next  <-chan time.Time
	pause time.Duration
}

func newPacer() *pacer { return &pacer{next: time.After(0), pause: 25 * time.Millisecond} }

// widen sets the time of the next repeat, and doubles the pause after that.
func (p *pacer) widen() {
	p.next = time.After(p.pause)
	p.pause *= 2
}
