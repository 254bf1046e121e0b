//go:build linux

package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/test/pki"
)

const certifiedName = "server.dc1.consul"

// security is the certificates and the token of a secured cluster. consul-init is given neither.
type security struct {
	dir, token string
	tls        *tls.Config
}

func newSecurity(dir string) (*security, error) {
	ca := pki.NewCA(pki.Spec{Name: "twins"})
	leaf := ca.Issue(pki.Spec{Name: certifiedName})
	cert, err := tls.X509KeyPair([]byte(leaf.CertPEM), []byte(leaf.KeyPEM))
	if err != nil {
		return nil, err
	}
	for name, content := range leaf.Files(ca) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}

	roots := x509.NewCertPool()
	roots.AddCert(ca.Cert)
	return &security{
		dir:   dir,
		token: uuid.NewString(),
		tls:   &tls.Config{RootCAs: roots, ServerName: certifiedName, Certificates: []tls.Certificate{cert}},
	}, nil
}

const securedHCL = `-hcl=ca_file = %q
cert_file = %q
key_file = %q
verify_incoming = true
verify_outgoing = true
verify_server_hostname = true
ports { http = -1, https = 8500 }`

const aclHCL = `-hcl=primary_datacenter = "dc1"
acl { enabled = true, default_policy = "deny", tokens { master = %[1]q, agent = %[1]q } }`

func (s *security) flags(a *agent) []string {
	file := func(name string) string { return filepath.Join(s.dir, name) }
	return []string{
		fmt.Sprintf(securedHCL, file("ca.pem"), file("cert.pem"), file("key.pem")),
		fmt.Sprintf(aclHCL, s.token),
		fmt.Sprintf("-hcl=service { name = %q, token = %q }", a.service, s.token),
	}
}

func (s *security) client(transport *http.Transport) http.RoundTripper {
	transport.TLSClientConfig = s.tls
	return operator{Transport: transport, token: s.token}
}

// operator sends each request over TLS, with the token.
type operator struct {
	*http.Transport
	token string
}

func (o operator) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme = "https"
	request.Header.Set("X-Consul-Token", o.token)
	return o.Transport.RoundTrip(request)
}
