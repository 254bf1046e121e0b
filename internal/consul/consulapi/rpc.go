package consulapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// The first byte on a connection to the RPC port chooses the protocol.
const (
	protocolRPC = 0
	protocolTLS = 3
	// Only AutoEncrypt.Sign is served there, to agents that have no certificate yet.
	protocolAutoEncrypt = 7
)

// RPC reaches the servers' RPC port as one agent does.
type RPC struct {
	// TLS is nil for plain text.
	TLS *TLS
	// Mute means that the TLS files must not be read. Every call then fails without connecting.
	Mute bool
	// ConnectTime, if set, is how long a port may stay silent before it counts as closed.
	ConnectTime time.Duration
}

var (
	// ErrClosed means that no connection was made.
	ErrClosed     = errors.New("no connection")
	errTLSNotRead = errors.New("the TLS files were not read")
)

// target is where a session goes, and how TLS is used with it.
type target struct {
	addr netip.AddrPort
	// tlsProtocol is the byte that goes ahead of the TLS handshake, if there is one.
	tlsProtocol byte
	// adjustTLS, if set, changes the TLS settings.
	adjustTLS func(*tls.Config)
}

// verifiedServer must show the name in the TLS settings. It is for calls that carry a token.
func verifiedServer(addr netip.AddrPort) target {
	return target{addr: addr, tlsProtocol: protocolTLS}
}

// anyServer may show any certificate of the agent's CA. It is for calls that carry no secret.
func anyServer(addr netip.AddrPort) target {
	demandNoName := func(config *tls.Config) { config.ServerName = "" }
	return target{addr: addr, tlsProtocol: protocolTLS, adjustTLS: demandNoName}
}

// withSession connects, lets talk make its calls, and hangs up.
func (r RPC) withSession(ctx context.Context, to target, talk func(*session) error) error {
	config, err := r.tlsConfig()
	if err != nil {
		return err
	}
	socket, err := r.dial(ctx, to.addr)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()

	conn := socket
	if config != nil {
		if _, err := socket.Write([]byte{to.tlsProtocol}); err != nil {
			return sanitize(ctx, err, secret.Text{})
		}
		if to.adjustTLS != nil {
			to.adjustTLS(config)
		}
		conn = tls.Client(socket, config)
	}

	s := newSession(conn)
	if to.tlsProtocol == protocolAutoEncrypt {
		// There the first request follows the handshake, with no second protocol byte.
		s.unsent = nil
	}
	return sanitize(ctx, talk(s), secret.Text{})
}

// tlsConfig returns nil for plain text.
func (r RPC) tlsConfig() (*tls.Config, error) {
	switch {
	case r.Mute:
		return nil, errTLSNotRead
	case r.TLS == nil:
		return nil, nil
	}
	return r.TLS.config()
}

func (r RPC) dial(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
	dialer := net.Dialer{Timeout: r.ConnectTime}
	socket, err := dialer.DialContext(ctx, "tcp", addr.String())
	if err == nil {
		return socket, nil
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok && ctx.Err() == nil {
		return nil, fmt.Errorf("%w (%w)", ErrClosed, opErr.Err)
	}
	return nil, ErrNoAnswer
}

// ParseAddress reads an address of raft's, and returns an invalid one for any other text.
func ParseAddress(text string) netip.AddrPort {
	addr, _ := netip.ParseAddrPort(text)
	// An IPv6 zone may hold any text, which must not reach a message.
	return netip.AddrPortFrom(addr.Addr().WithZone("").Unmap(), addr.Port())
}
