//go:build linux

package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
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
	for name, content := range leaf.Files(ca) {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	roots := x509.NewCertPool()
	roots.AddCert(ca.Cert)
	return &security{dir, uuid.NewString(), &tls.Config{RootCAs: roots, ServerName: certifiedName, Certificates: []tls.Certificate{cert}}}, err
}

func (s *security) flags(a *agent) []string {
	file := func(name string) string { return filepath.Join(s.dir, name) }
	return []string{
		fmt.Sprintf("-hcl=ca_file = %q\ncert_file = %q\nkey_file = %q", file("ca.pem"), file("cert.pem"), file("key.pem")),
		"-hcl=verify_incoming = true\nverify_outgoing = true\nverify_server_hostname = true\nports { http = -1, https = 8500 }",
		fmt.Sprintf("-hcl=primary_datacenter = \"dc1\"\nacl { enabled = true, default_policy = \"deny\", tokens { master = %[1]q, agent = %[1]q } }", s.token),
		fmt.Sprintf("-hcl=service { name = %q, token = %q }", a.service, s.token),
	}
}

func (s *security) client(transport *http.Transport) http.RoundTripper {
	transport.TLSClientConfig = s.tls
	return operator{transport, s.token}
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
