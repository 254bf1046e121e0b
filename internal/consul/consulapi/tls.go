package consulapi

import (
	"crypto/tls"
	"crypto/x509"
	"errors"

	"github.com/hashicorp/consul/api"
)

// TLS is an agent's files for one protocol.
type TLS struct {
	CAFile, CAPath, CertFile, KeyFile string
	// ServerName is the name that a peer's certificate must hold. If it is empty,
	// any certificate of the agent's CA will do, as in Consul.
	ServerName string
}

func (t TLS) config() (*tls.Config, error) {
	config, err := api.SetupTLSConfig(&api.TLSConfig{
		CAFile:   t.CAFile,
		CAPath:   t.CAPath,
		CertFile: t.CertFile,
		KeyFile:  t.KeyFile,
	})
	if err != nil {
		return nil, err
	}

	config.ServerName = t.ServerName
	// Go's own check cannot leave the name out, so verify takes its place.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error { return verify(state.PeerCertificates, config) }
	if len(config.Certificates) > 0 {
		// Like Consul, show the certificate even to a peer that asks for another CA's.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &config.Certificates[0], nil
		}
	}
	return config, nil
}

// Under returns the same files, at the paths that locate gives.
func (t TLS) Under(locate func(string) string) TLS {
	return TLS{
		CAFile:     locate(t.CAFile),
		CAPath:     locate(t.CAPath),
		CertFile:   locate(t.CertFile),
		KeyFile:    locate(t.KeyFile),
		ServerName: t.ServerName,
	}
}

func verify(chain []*x509.Certificate, config *tls.Config) error {
	if config.RootCAs == nil && config.ServerName == "" {
		return errors.New("there is no CA to check its certificate with")
	}
	options := x509.VerifyOptions{Roots: config.RootCAs, DNSName: config.ServerName, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	_, err := chain[0].Verify(options)
	return err
}
