package gossip

import (
	"context"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"
)

// A Listener replies with a list that has no members. In place of serf's state it holds this text and the datacenter.
const markerPrefix = "consul-init waits in "

// WaitingError is what Members gives for a server that still waits at its gate.
type WaitingError struct {
	Datacenter string
	// Report is what the server tells of itself. It may be empty.
	Report []byte
}

func (*WaitingError) Error() string { return "the peer is still waiting for its own peers" }

// readMarker returns a *WaitingError if a list without members comes from a Listener.
func readMarker(header record, serfState []byte) error {
	datacenter, isMarker := strings.CutPrefix(string(serfState), markerPrefix)
	if !isMarker || uint32(len(serfState)) != header.userStateLen {
		return errNotMemberlist
	}
	return &WaitingError{Datacenter: datacenter, Report: header.report}
}

// Listener holds the serf port of an agent that has not started, and reports the peers that try to reach it.
type Listener struct {
	Client
	Addr netip.AddrPort
	// Name is the agent's. A ping for another name is not a call.
	Name string
	// Datacenter, if set, is told to those who ask for the members and offer
	// none. No agent asks like that, so none can take the Listener for a member.
	Datacenter string
	// Report goes with Datacenter.
	Report []byte
	// Called gets the address of each caller that has our key. Calls may overlap.
	Called func(netip.Addr)
}

// Listen returns once ctx has ended and the port is free. A port that it cannot open is left alone.
func (l Listener) Listen(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()

	packets, err := new(net.ListenConfig).ListenPacket(ctx, "udp", l.Addr.String())
	if err == nil {
		wg.Go(func() { closeWhenDone(ctx, packets) })
		wg.Go(func() { l.hearPings(packets) })
	}

	streams, err := new(net.ListenConfig).Listen(ctx, "tcp", l.Addr.String())
	if err != nil {
		return
	}
	wg.Go(func() { closeWhenDone(ctx, streams) })
	for {
		conn, err := streams.Accept()
		if err != nil {
			return
		}
		wg.Go(func() { l.answer(ctx, conn) })
	}
}

func closeWhenDone(ctx context.Context, socket io.Closer) {
	<-ctx.Done()
	socket.Close()
}

func (l Listener) answer(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(time.Second))

	request, ok := l.readFrame(conn)
	if !ok || !l.accepts(request) || request.body[0] != typePushPull {
		return
	}

	header, _, err := readRecord(request.body[1:])
	onlyAsks := err == nil && header.nodes == 0
	if onlyAsks && l.Datacenter != "" {
		_, _ = conn.Write(encodeFrame(l.marker(), l.sendingKey()))
	}
	conn.Close()
	l.Called(ipOf(conn.RemoteAddr()))
}

func (l Listener) marker() message {
	text := markerPrefix + l.Datacenter
	header := newMessage(typePushPull, 3).
		number("Nodes", 0).
		number("UserStateLen", uint32(len(text))).
		raw("Report", l.Report)
	return append(header, text...)
}

// readFrame reads until the data decodes. It cannot read to the end, since a
// caller keeps the connection open for the reply.
func (l Listener) readFrame(conn net.Conn) (frame, bool) {
	var data []byte
	chunk := make([]byte, 64<<10)
	for len(data) <= maxListSize {
		n, err := conn.Read(chunk)
		data = append(data, chunk[:n]...)
		if f, err := decodeFrame(data, l.Keys, maxListSize); err == nil {
			return f, true
		}
		if err != nil {
			break
		}
	}
	return frame{}, false
}

func (l Listener) hearPings(conn net.PacketConn) {
	buffer := make([]byte, maxPacketSize)
	for {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		for _, m := range l.openPacket(buffer[:n]) {
			ping, _, err := readRecord(m[1:])
			if err == nil && m[0] == typePing && string(ping.name) == l.Name {
				l.Called(ipOf(from))
			}
		}
	}
}

func ipOf(addr net.Addr) netip.Addr {
	parsed, _ := netip.ParseAddrPort(addr.String())
	return parsed.Addr().Unmap()
}
