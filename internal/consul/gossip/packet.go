package gossip

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"
)

const maxPacketSize = 64 << 10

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
	s := &socket{client: c, conn: conn, base: rand.Uint32N(1 << 31), replies: make(chan packetReply, 1024)}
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
	for buffer := make([]byte, maxPacketSize); ctx.Err() == nil; {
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

// decodePacket passes over the gossip that a peer adds to its reply.
func (c Client) decodePacket(packet []byte) (replies []packetReply) {
	for _, m := range c.unpack(packet) {
		if f, _, err := readFields(m[1:]); err == nil && (m[0] == typeAck || m[0] == typeNack) {
			replies = append(replies, packetReply{index: f.seqNo, ack: m[0] == typeAck})
		}
	}
	return replies
}

// unpack returns the messages of a packet that the agent would accept. None is empty.
func (c Client) unpack(packet []byte) [][]byte {
	const checksumSize = 5
	if plain, key := unseal(c.Keys, packet, nil); key != nil {
		packet = plain
	} else if !c.takesPlainText() {
		return nil
	}
	if len(packet) > checksumSize && packet[0] == typeChecksummed {
		packet = packet[checksumSize:]
	}
	packet, err := inflate(packet, maxPacketSize)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(splitCompound(packet), func(m []byte) bool { return len(m) == 0 })
}

func splitCompound(packet []byte) (messages [][]byte) {
	if packet[0] != typeCompound {
		return [][]byte{packet}
	}
	if len(packet) < 2 || len(packet) < 2+2*int(packet[1]) {
		return nil
	}
	lengths, rest := packet[2:2+2*int(packet[1])], packet[2+2*int(packet[1]):]
	for ; len(lengths) > 0; lengths = lengths[2:] {
		length := min(int(binary.BigEndian.Uint16(lengths)), len(rest))
		messages, rest = append(messages, rest[:length]), rest[length:]
	}
	return messages
}

// pacer times the repeats of a packet: at once, and then ever more slowly.
type pacer struct {
	next  <-chan time.Time
	pause time.Duration
}

func newPacer() *pacer { return &pacer{next: time.After(0), pause: 25 * time.Millisecond} }

func (p *pacer) widen() {
	p.next = time.After(p.pause)
	p.pause *= 2
}
