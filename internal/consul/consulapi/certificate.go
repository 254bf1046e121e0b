package consulapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/netip"
)

// ServedCertificate returns the certificate that a TLS port shows, or nil. It does not
// verify it, and sends nothing after the handshake.
func ServedCertificate(ctx context.Context, addr netip.AddrPort) *x509.Certificate {
	var served *x509.Certificate
	dialer := tls.Dialer{Config: &tls.Config{
		InsecureSkipVerify: true,
		// The port shows its certificate before it refuses a caller that has none.
		VerifyConnection: func(state tls.ConnectionState) error {
			served = state.PeerCertificates[0]
			return nil
		},
	}}
	if conn, err := dialer.DialContext(ctx, "tcp", addr.String()); err == nil {
		conn.Close()
	}
	return served
}
