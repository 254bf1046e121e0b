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
func (r RPC) ShakeHands(ctx context.Context, addr netip.AddrPort) (h Handshake, err error) {
	judgeLater := func(config *tls.Config) {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			h.Chain, h.Untrusted = state.PeerCertificates, sanitize(context.Background(), verify(state.PeerCertificates, config), secret.Text{})
			return nil
		}
	}
	// In TLS 1.3 the server's verdict arrives only with the first read.
	err = r.withSession(ctx, addr, protocolTLS, judgeLater, (*session).ping)
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && h.Chain != nil {
		h.Refused = alert.Err
	}
	if h.Chain != nil {
		return h, nil
	}
	return h, err
}
