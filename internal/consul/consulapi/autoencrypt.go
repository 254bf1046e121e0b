package consulapi

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net/netip"
	"net/url"
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// Admission is how the servers would take an auto_encrypt client's request for a certificate.
type Admission int

// What the servers can say to that request.
const (
	Admitted     Admission = iota + 1 // nothing speaks against the token
	TokenUnknown                      // the servers do not know the token
	TokenNeeded                       // ACLs refuse a request that has no token
	NotOffered                        // the servers have auto_encrypt or Connect turned off
)

// TryAutoEncrypt asks for the certificate of a service in a datacenter that does not exist.
// The servers judge the token first, and then refuse, so nothing is issued.
func (r RPC) TryAutoEncrypt(
	ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text,
) (Admission, error) {
	err := r.requestDummyCertificate(ctx, addr, datacenter, "none.consul", token)
	// Older servers judge the trust domain before the token, and name their own.
	if says(err, "different trust domain") {
		_, domain, _ := strings.Cut(err.Error(), "we are ")
		err = r.requestDummyCertificate(ctx, addr, datacenter, domain, token)
	}
	switch {
	case says(err, "ACL not found"):
		return TokenUnknown, nil
	case says(err, "Permission denied") && !token.IsSet():
		return TokenNeeded, nil
	case says(err, "Permission denied"), says(err, "different datacenter"):
		return Admitted, nil
	case says(err, "must be enabled"):
		return NotOffered, nil
	}
	return 0, redactToken(ctx, token, cmp.Or(err, ErrGarbled))
}

func (r RPC) requestDummyCertificate(
	ctx context.Context, addr netip.AddrPort, datacenter, trustDomain string, token secret.Text,
) error {
	csr, err := dummySigningRequest(datacenter, trustDomain)
	if err != nil {
		return err
	}
	args := arguments(map[string]string{"Datacenter": datacenter, "Token": token.Reveal(), "CSR": csr})
	server := target{addr: addr, tlsProtocol: protocolAutoEncrypt}
	return r.withSession(ctx, server, func(s *session) error {
		return s.callWith("AutoEncrypt.Sign", args, skipResult)
	})
}

// dummySigningRequest is in PEM. It names a datacenter other than the servers' own, so that they never sign it.
func dummySigningRequest(datacenter, trustDomain string) (string, error) {
	_, key, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	service := &url.URL{
		Scheme: "spiffe",
		Host:   trustDomain,
		Path:   "/ns/default/dc/no." + datacenter + "/svc/" + placeholderName,
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{URIs: []*url.URL{service}}, key)
	if err != nil {
		return "", err
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request})), nil
}
