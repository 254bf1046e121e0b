package agent

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
)

// TLS is the agent's certificates for RPC, HTTPS and gRPC, in that order.
type TLS []Credentials

// Credentials are one protocol's settings, and what their files hold.
type Credentials struct {
	agentconfig.Protocol
	// Chain starts with the agent's own certificate. Both are empty beside a fault.
	CAs, Chain []*x509.Certificate
	Faults     []FileFault
	// KeyMode has the permissions of the key file, if it was read and its system has such.
	KeyMode fs.FileMode
}

// FileFault is a TLS file that Consul could not use, or that cannot be read from here.
type FileFault struct {
	// Key is the setting that names Path.
	Key, Path, Source string
	Err               error
	// Closed is the file or directory that keeps the agent's user out.
	Closed *Blocked
	// NoDirectory means that not even the file's directory is there.
	NoDirectory bool
}

// ErrNoCertificate is the Err of a file that can be read, but not as PEM.
var ErrNoCertificate = errors.New("it holds no PEM certificate")

// NotItsKeyError is the Err of a key file that does not go with its certificate.
type NotItsKeyError struct {
	CertFile string
	Err      error
}

func (e *NotItsKeyError) Error() string {
	return "it is not the key of " + e.CertFile + " (" + e.Err.Error() + ")"
}

// CertificatesIn returns the certificates of a PEM file, and passes over its other blocks.
func CertificatesIn(data []byte) []*x509.Certificate {
	var certs []*x509.Certificate
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		cert, err := x509.ParseCertificate(block.Bytes)
		if block.Type == "CERTIFICATE" && err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}

// MayReadTLSFiles is false if one is at fault, or is a pipe that Consul must get unread.
func (f Facts) MayReadTLSFiles() bool {
	if f.Skips(CheckTLS) {
		return !f.Config.UsesTLS()
	}
	return !slices.ContainsFunc(f.TLS, func(c Credentials) bool { return len(c.Faults) > 0 })
}
