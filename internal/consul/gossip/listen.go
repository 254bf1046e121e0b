package gossip

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync"
	"time"
)

// markerPrefix and a datacenter stand where a list has serf's state.
const markerPrefix = "consul-init waits in "

// WaitingError is what Members gives for a server that still waits at its gate.
type WaitingError struct{ Datacenter string }

func (*WaitingError) Error() string { return "the peer is still waiting for its own peers" }

func readMarker(header fields, rest []byte) error {
	if datacenter, is := strings.CutPrefix(string(rest), markerPrefix); is && uint32(len(rest)) == header.userStateLen {
		return &WaitingError{datacenter}
	}
	return errNotMemberlist
}

// Listener stands on the serf port of an agent that has not started.
type Listener struct {
	Client
	Addr netip.AddrPort
	// Name is the agent's. A ping for another name is not a call.
	Name string
	// Datacenter, if set, is told to those who ask for the members and offer
	// none. No agent asks like that, so none can take the Listener for a member.
	Datacenter string
	// Called gets the address of each caller that has our key. Calls may overlap.
	Called func(netip.Addr)
}

// Listen returns once ctx has ended and the port is free. A port that it cannot open is left alone.
func (l Listener) Listen(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	if packets, err := new(net.ListenConfig).ListenPacket(ctx, "udp", l.Addr.String()); err == nil {
		wg.Go(func() { <-ctx.Done(); packets.Close() })
		wg.Go(func() { l.hearPings(packets) })
	}
	streams, err := new(net.ListenConfig).Listen(ctx, "tcp", l.Addr.String())
	if err != nil {
		return
	}
	wg.Go(func() { <-ctx.Done(); streams.Close() })
	for conn, err := streams.Accept(); err == nil; conn, err = streams.Accept() {
		wg.Go(func() { l.answer(ctx, conn) })
	}
}

func (l Listener) answer(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	request, ok := l.readFrame(conn)
	if !ok || !l.accepts(request) || request.body[0] != typePushPull {
		return
	}
	if header, _, err := readRecord(request.body[1:]); err == nil && header.nodes == 0 && l.Datacenter != "" {
		_, _ = conn.Write(encodeFrame(encodeList(List{serfState: []byte(markerPrefix + l.Datacenter)}, false), l.sendingKey()))
	}
	conn.Close()
	l.Called(ipOf(conn.RemoteAddr()))
}

// readFrame cannot read to the end: a caller keeps the connection open for the reply.
func (l Listener) readFrame(conn net.Conn) (frame, bool) {
	var data []byte
	for chunk := make([]byte, 64<<10); len(data) <= maxListSize; {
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
	for buffer := make([]byte, maxPacketSize); ; {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		for _, m := range l.openPacket(buffer[:n]) {
			if f, _, err := readRecord(m[1:]); err == nil && m[0] == typePing && string(f.name) == l.Name {
				l.Called(ipOf(from))
			}
		}
	}
}

func ipOf(addr net.Addr) netip.Addr {
	parsed, _ := netip.ParseAddrPort(addr.String())
	return parsed.Addr().Unmap()
}
