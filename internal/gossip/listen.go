package gossip

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// AwaitCall listens on addr until an agent with our key, or with none if we have
// none, asks for the members or to join. It answers nobody, so they go on trying.
// It returns the caller's address.
func (c Client) AwaitCall(ctx context.Context, addr netip.AddrPort) (netip.Addr, bool) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr.String())
	if err != nil {
		return netip.Addr{}, false
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return netip.Addr{}, false
		}
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		called := c.isCall(conn)
		conn.Close()
		if called {
			return ipOf(conn.RemoteAddr()), true
		}
	}
}

func ipOf(addr net.Addr) netip.Addr {
	parsed, _ := netip.ParseAddrPort(addr.String())
	return parsed.Addr().Unmap()
}

func (c Client) isCall(conn net.Conn) bool {
	var data []byte
	for chunk := make([]byte, 64<<10); len(data) <= maxListSize; {
		n, err := conn.Read(chunk)
		data = append(data, chunk[:n]...)
		if f, err := decodeFrame(data, c.Keys, maxListSize); err == nil {
			return c.takes(f) && f.body[0] == typePushPull
		}
		if err != nil {
			break
		}
	}
	return false
}

// AwaitPing listens on addr until a member pings the agent called name. It answers nobody.
func (c Client) AwaitPing(ctx context.Context, addr netip.AddrPort, name string) (netip.Addr, bool) {
	conn, err := new(net.ListenConfig).ListenPacket(ctx, "udp", addr.String())
	if err != nil {
		return netip.Addr{}, false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	for buffer := make([]byte, maxPacketSize); ; {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return netip.Addr{}, false
		}
		for _, m := range c.unpack(buffer[:n]) {
			if f, _, err := readFields(m[1:]); err == nil && m[0] == typePing && string(f.name) == name {
				return ipOf(from), true
			}
		}
	}
}
