package trial

import (
	"context"
	"crypto/x509"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

// certificateInMemory returns the one that the servers gave an auto_encrypt or auto_config client.
// No file has it, but a TLS port of the client shows it, unless that has a certificate of its own.
func (t *Trial) certificateInMemory(ctx context.Context) *x509.Certificate {
	if !t.agent.Config.AutoTLS() {
		return nil
	}
	for _, port := range []string{"https", "grpc_tls"} {
		addr, open := t.agent.Network.Listening(port)
		if !open {
			continue
		}
		// Consul's own CA names the agent by a SPIFFE ID.
		if served := consulapi.ServedCertificate(ctx, addr); served != nil && len(served.URIs) > 0 {
			return served
		}
	}
	return nil
}
