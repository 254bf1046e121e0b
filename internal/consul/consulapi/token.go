package consulapi

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/netip"
	"net/url"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// KnowsToken asks a server's RPC port, where the agent itself sends its token.
// The token leaves only after the other end has answered a ping as Consul does.
func (r RPC) KnowsToken(ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text) (known bool, err error) {
	args := arguments(map[string]string{"Datacenter": datacenter, "TokenIDType": "secret", "TokenID": token.Reveal(), "Token": token.Reveal()})
	err = r.converse(ctx, addr, protocolTLS, nil, func(s *session) error {
		if err := s.ping(); err != nil {
			return err
		}
		return s.callWith("ACL.TokenRead", args, readField("Token", func(in *msgp.Reader) error {
			known = !in.IsNil()
			return in.Skip()
		}))
	})
	if says(err, "ACL not found") {
		return false, nil
	}
	return known, without(ctx, token, err)
}

// Admission is how the servers would take an auto_encrypt client's request for a certificate.
type Admission int

// The answers.
const (
	Admitted Admission = iota + 1
	TokenUnknown
	TokenNeeded
	NotOffered
)

// TryAutoEncrypt asks for the certificate of a service in no datacenter. The
// servers judge the token first, and then refuse, so nothing is issued.
func (r RPC) TryAutoEncrypt(ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text) (Admission, error) {
	err := r.askForNobodysCertificate(ctx, addr, datacenter, "none.consul", token)
	// Older servers judge the trust domain before the token, and name their own.
	if says(err, "different trust domain") {
		_, domain, _ := strings.Cut(err.Error(), "we are ")
		err = r.askForNobodysCertificate(ctx, addr, datacenter, domain, token)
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
	return 0, without(ctx, token, cmp.Or(err, ErrGarbled))
}

func (r RPC) askForNobodysCertificate(ctx context.Context, addr netip.AddrPort, datacenter, domain string, token secret.Text) error {
	_, key, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	service := url.URL{Scheme: "spiffe", Host: domain, Path: "/ns/default/dc/no." + datacenter + "/svc/" + nobody}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{URIs: []*url.URL{&service}}, key)
	if err != nil {
		return err
	}
	csr := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request})
	args := arguments(map[string]string{"Datacenter": datacenter, "Token": token.Reveal(), "CSR": string(csr)})
	return r.converse(ctx, addr, protocolTLSForNewcomers, nil, func(s *session) error { return s.callWith("AutoEncrypt.Sign", args, (*msgp.Reader).Skip) })
}

func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

func without(ctx context.Context, token secret.Text, err error) error {
	if cause, quotes := errors.AsType[tidied](err); quotes {
		return tidy(ctx, cause.cause, token)
	}
	return err
}
