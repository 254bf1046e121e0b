package consulapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// The first byte on a connection to the RPC port chooses the protocol.
const (
	protocolRPC = 0
	protocolTLS = 3
)

// ServerStatus is one server's own view of raft.
type ServerStatus struct {
	// Leader is invalid if the server knows none.
	Leader netip.AddrPort
	// Peers is its raft configuration, non-voters included. It is sorted, since
	// each founder of a cluster lists them in an order of its own.
	Peers []netip.AddrPort
	// LastIndex and LastTerm are those of the last entry in its log.
	LastIndex, LastTerm uint64
	// HadLeader is false until it hears from a leader, or leads. Until then it has applied none of its log.
	HadLeader bool
	// SinceLeader is how long ago that last was.
	SinceLeader time.Duration
}

// AskServer makes the status calls on one connection to a server's RPC port.
// With nil for secure it speaks plain text.
func AskServer(ctx context.Context, addr netip.AddrPort, secure *TLS) (status ServerStatus, err error) {
	err = secure.converse(ctx, addr, func(s *session) error {
		if err := s.call("Status.Leader", status.readLeader); err != nil {
			return err
		}
		if err := s.call("Status.Peers", status.readPeers); err != nil {
			return err
		}
		return s.call("Status.RaftStats", status.readStats)
	})
	if err != nil {
		return ServerStatus{}, err
	}
	slices.SortFunc(status.Peers, netip.AddrPort.Compare)
	return status, nil
}

// Handshake is how TLS goes between this agent and a server.
type Handshake struct {
	// Chain is what the server showed, its own certificate first.
	Chain []*x509.Certificate
	// Untrusted says why this agent would refuse the server's certificate.
	Untrusted error
	// Refused is the server's TLS alert, if it refused this agent's certificate.
	Refused error
}

// ShakeHands tries TLS with a server's RPC port. It goes on past a certificate
// that it does not trust, so as to judge both directions; all it sends is a ping.
// An error means that nothing was learned.
func ShakeHands(ctx context.Context, addr netip.AddrPort, secure TLS) (h Handshake, err error) {
	config, err := secure.config()
	if err != nil {
		return h, err
	}
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		h.Chain, h.Untrusted = state.PeerCertificates, tidy(context.Background(), verify(state.PeerCertificates, config), secret.Text{})
		return nil
	}
	// In TLS 1.3 the server's verdict arrives only with the first read.
	err = converse(ctx, addr, config, func(s *session) error { return s.call("Status.Ping", (*msgp.Reader).Skip) })
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && h.Chain != nil {
		h.Refused = alert.Err
	}
	if h.Chain != nil {
		return h, nil
	}
	return h, err
}

// converse speaks plain text if t is nil.
func (t *TLS) converse(ctx context.Context, addr netip.AddrPort, talk func(*session) error) (err error) {
	var config *tls.Config
	if t != nil {
		if config, err = t.config(); err != nil {
			return err
		}
	}
	return converse(ctx, addr, config, talk)
}

func converse(ctx context.Context, addr netip.AddrPort, config *tls.Config, talk func(*session) error) error {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr.String())
	if err != nil {
		return tidy(ctx, err, secret.Text{})
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	conn := socket
	if config != nil {
		if _, err := socket.Write([]byte{protocolTLS}); err != nil {
			return tidy(ctx, err, secret.Text{})
		}
		conn = tls.Client(socket, config)
	}
	return tidy(ctx, talk(newSession(conn)), secret.Text{})
}
