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

// Admission is what the servers make of the token with which an agent registers itself, or asks for its certificate.
type Admission int

// What the servers can say of it.
const (
	Admitted       Admission = iota + 1 // they know it; what it allows was not asked
	TokenUnknown                        // they do not know it
	TokenNeeded                         // ACLs refuse an agent that has no token
	NotOffered                          // they have auto_encrypt or Connect turned off
	MayRegister                         // it has node:write for the agent's name
	MayNotRegister                      // they know it, and it lacks that
	ACLsOff                             // they have ACLs turned off
)

// TryAutoEncrypt asks for the certificate of a service in a datacenter that does not exist.
// The servers judge the token first, and then refuse, so nothing is issued.
func (r RPC) TryAutoEncrypt(
	ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text,
) (Admission, error) {
	path := "/ns/default/dc/no." + datacenter + "/svc/" + placeholderName
	err := r.requestDummyCertificate(ctx, addr, datacenter, path, token)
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

// TryAutoEncryptAs asks for the certificate of node, with a request that cannot be signed. That is the only way
// to learn whether token has node:write, for a client that has no certificate to call Authorize with.
// It counts against the servers' csr_max_per_second, so an agent that is starting uses TryAutoEncrypt.
func (r RPC) TryAutoEncryptAs(
	ctx context.Context, addr netip.AddrPort, datacenter, node string, token secret.Text,
) (Admission, error) {
	err := r.requestDummyCertificate(ctx, addr, datacenter, "/agent/client/dc/"+datacenter+"/id/"+node, token)
	switch {
	case says(err, "ACL not found"):
		return TokenUnknown, nil
	case says(err, "Permission denied") && !token.IsSet():
		return TokenNeeded, nil
	case says(err, "Permission denied"):
		return MayNotRegister, nil
	case says(err, "must be enabled"):
		return NotOffered, nil
	case says(err, "invalid key type"), says(err, "request signature invalid"): // from Consul's own CA, and from Vault
		return MayRegister, nil
	}
	return 0, redactToken(ctx, token, cmp.Or(err, ErrGarbled))
}

// requestDummyCertificate asks for the SPIFFE ID that has this path.
func (r RPC) requestDummyCertificate(
	ctx context.Context, addr netip.AddrPort, datacenter, path string, token secret.Text,
) error {
	request := func(trustDomain string) error {
		csr, err := dummySigningRequest(&url.URL{Scheme: "spiffe", Host: trustDomain, Path: path})
		if err != nil {
			return err
		}
		args := arguments(map[string]string{"Datacenter": datacenter, "Token": token.Reveal(), "CSR": csr})
		server := target{addr: addr, tlsProtocol: protocolAutoEncrypt}
		return r.withSession(ctx, server, func(s *session) error {
			return s.callWith("AutoEncrypt.Sign", args, skipResult)
		})
	}

	err := request("none.consul")
	// Older servers judge the trust domain before the token, and name their own.
	if says(err, "different trust domain") {
		_, domain, _ := strings.Cut(err.Error(), "we are ")
		return request(domain)
	}
	return err
}

// dummySigningRequest is in PEM. No CA signs it: Consul's own takes no Ed25519 key, and
// the others verify the signature, which is spoilt. The servers judge the token before either.
func dummySigningRequest(id *url.URL) (string, error) {
	_, key, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{URIs: []*url.URL{id}}, key)
	if err != nil {
		return "", err
	}
	clear(request[len(request)-ed25519.SignatureSize:])
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request})), nil
}
