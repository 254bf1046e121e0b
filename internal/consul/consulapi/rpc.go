package consulapi

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/tinylib/msgp/msgp"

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
	// Mute means that the TLS files must not be read, so that nobody can be asked.
	Mute bool
	// ConnectTime, if set, is when a port that stays silent counts as closed.
	ConnectTime time.Duration
}

var (
	// ErrClosed means that no connection was made.
	ErrClosed     = errors.New("no connection")
	errTLSNotRead = errors.New("the TLS files were not read")
)

// ask demands no name of the server, for calls that carry no secret.
func (r RPC) ask(ctx context.Context, addr netip.AddrPort, talk func(*session) error) error {
	return r.withSession(ctx, addr, protocolTLS, func(config *tls.Config) { config.ServerName = "" }, talk)
}

// withSession lets adjust, if any, change the TLS settings.
func (r RPC) withSession(ctx context.Context, addr netip.AddrPort, protocol byte, adjust func(*tls.Config), talk func(*session) error) (err error) {
	var config *tls.Config
	if r.Mute {
		return errTLSNotRead
	} else if r.TLS != nil {
		if config, err = r.TLS.config(); err != nil {
			return err
		}
	}
	socket, err := (&net.Dialer{Timeout: r.ConnectTime}).DialContext(ctx, "tcp", addr.String())
	if opErr, failed := errors.AsType[*net.OpError](err); failed && ctx.Err() == nil {
		return fmt.Errorf("%w (%w)", ErrClosed, opErr.Err)
	} else if err != nil {
		return ErrNoAnswer
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	conn := socket
	if config != nil {
		if _, err := socket.Write([]byte{protocol}); err != nil {
			return sanitize(ctx, err, secret.Text{})
		}
		if adjust != nil {
			adjust(config)
		}
		conn = tls.Client(socket, config)
	}
	s := newSession(conn)
	if protocol == protocolAutoEncrypt {
		s.unsent = nil
	}
	return sanitize(ctx, talk(s), secret.Text{})
}

// ParseAddress reads an address of raft's, and returns an invalid one for any other text.
func ParseAddress(text string) netip.AddrPort {
	addr, _ := netip.ParseAddrPort(text)
	// A zone is free text.
	return netip.AddrPortFrom(addr.Addr().WithZone("").Unmap(), addr.Port())
}

// arguments is a MessagePack map of texts, and of flags that are true.
func arguments(texts map[string]string, flags ...string) []byte {
	args := msgp.AppendMapHeader(nil, uint32(len(texts)+len(flags)))
	for name, value := range texts {
		args = appendText(msgp.AppendString(args, name), value)
	}
	for _, name := range flags {
		args = msgp.AppendBool(msgp.AppendString(args, name), true)
	}
	return args
}
