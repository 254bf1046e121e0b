package consulapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"

	"github.com/consul-init/consul-init/internal/host/secret"
)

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
func (r RPC) ShakeHands(ctx context.Context, addr netip.AddrPort) (Handshake, error) {
	var h Handshake
	server := verifiedServer(addr)
	server.adjustTLS = func(config *tls.Config) {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			h.Chain = state.PeerCertificates
			h.Untrusted = sanitize(context.Background(), verify(h.Chain, config), secret.Text{})
			return nil
		}
	}

	// In TLS 1.3 the server's refusal arrives only with the first read, so a call is needed.
	err := r.withSession(ctx, server, (*session).ping)
	if h.Chain == nil {
		return h, err
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		h.Refused = alert.Err
	}
	return h, nil
}
