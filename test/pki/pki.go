// Package pki issues certificates for tests, sound ones and faulty ones.
package pki

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"
)

// Day is the unit of a Spec's dates.
const Day = 24 * time.Hour

// Spec describes a certificate. Its zero value is valid for a year, for any use.
type Spec struct {
	Name string
	// From and Until are counted from now.
	From, Until time.Duration
	Uses        []x509.ExtKeyUsage
	IsCA        bool
	// NoSAN leaves the name in the subject alone.
	NoSAN bool
}

// Pair is a certificate and its key.
type Pair struct {
	CertPEM, KeyPEM string
	Cert            *x509.Certificate
	key             *ecdsa.PrivateKey
}

// NewCA returns a root.
func NewCA(spec Spec) Pair {
	spec.IsCA = true
	return Pair{}.Issue(spec)
}

// Issue signs a new certificate with p.
func (p Pair) Issue(spec Spec) Pair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: spec.Name},
		NotBefore: time.Now().Add(cmp.Or(spec.From, -100*Day)), NotAfter: time.Now().Add(cmp.Or(spec.Until, 365*Day)),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: spec.Uses, BasicConstraintsValid: true, IsCA: spec.IsCA,
	}
	if spec.IsCA {
		template.KeyUsage |= x509.KeyUsageCertSign
	} else if !spec.NoSAN {
		template.DNSNames = []string{spec.Name}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, cmp.Or(p.Cert, template), &key.PublicKey, cmp.Or(p.key, key)))
	return Pair{
		CertPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		KeyPEM:  string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(key))})),
		Cert:    must(x509.ParseCertificate(der)), key: key,
	}
}

// Files returns ca.pem, cert.pem and key.pem for an agent that trusts ca.
func (p Pair) Files(ca Pair) map[string]string {
	return map[string]string{"ca.pem": ca.CertPEM, "cert.pem": p.CertPEM, "key.pem": p.KeyPEM}
}

// Expiry returns the day on which the certificate ends.
func (p Pair) Expiry() string { return p.Cert.NotAfter.UTC().Format(time.DateOnly) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
