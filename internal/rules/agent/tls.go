package agent

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
)

const maxPEMSize = 8 << 20

// TLS is the agent's certificates for RPC, HTTPS and gRPC, in that order.
type TLS []Credentials

// Credentials are one protocol's settings, and what their files hold.
type Credentials struct {
	agentconfig.Protocol
	// Chain starts with the agent's own certificate. Both are empty beside a fault.
	CAs, Chain []*x509.Certificate
	Faults     []FileFault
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

func observeTLS(files machine.Files, c *agentconfig.Config) (all TLS) {
	for _, p := range c.Protocols() {
		// Most agents have one set of files for all three, and a key is costly to parse.
		if i := slices.IndexFunc(all, func(o Credentials) bool {
			return o.CAFile == p.CAFile && o.CAPath == p.CAPath && o.CertFile == p.CertFile && o.KeyFile == p.KeyFile
		}); i >= 0 {
			all = append(all, Credentials{p, all[i].CAs, all[i].Chain, all[i].Faults})
			continue
		}
		r := tlsReader{files, Credentials{Protocol: p}}
		switch {
		case p.CAFile.V != "":
			r.readCAs("ca_file", p.CAFile.V, p.CAFile.Source)
		case p.CAPath.V != "":
			r.readCAsBelow(p.CAPath.V)
			if len(r.CAs)+len(r.Faults) == 0 {
				r.fault("ca_path", p.CAPath.V, p.CAPath.Source, ErrNoCertificate)
			}
		}
		if len(r.Faults) > 0 {
			r.CAs = nil
		}
		if p.HasCertificate() {
			r.readPair()
		}
		all = append(all, r.Credentials)
	}
	return all
}

type tlsReader struct {
	files machine.Files
	Credentials
}

func (r *tlsReader) read(key, path, source string) ([]byte, bool) {
	data, err := r.files.ReadFile(path, maxPEMSize)
	if machine.HasPlaceholder(path) || machine.HasPlaceholder(string(data)) {
		err = &machine.Unknown{Why: "is known only where the agent runs"}
	} else if errors.Is(err, safefile.ErrNotRegular) {
		err = &machine.Unknown{Why: "is a pipe, which is left for Consul to read"}
	}
	if err != nil {
		r.fault(key, path, source, err)
	}
	return data, err == nil
}

func (r *tlsReader) fault(key, path, source string, err error) {
	fault := FileFault{Key: key, Path: path, Source: source, Err: bareError(err)}
	fault.NoDirectory = errors.Is(err, fs.ErrNotExist) && (path == r.CAPath.V || !machine.Exists(r.files, filepath.Dir(path)))
	for at := path; errors.Is(err, fs.ErrPermission) && fault.Closed == nil && at != filepath.Dir(at); at = filepath.Dir(at) {
		if info, statErr := r.files.Stat(at); statErr == nil {
			fault.Closed = &Blocked{at, info, err}
		}
	}
	r.Faults = append(r.Faults, fault)
}

func (r *tlsReader) readCAs(key, path, source string) {
	if data, ok := r.read(key, path, source); ok {
		found := CertificatesIn(data)
		if r.CAs = append(r.CAs, found...); len(found) == 0 {
			r.fault(key, path, source, ErrNoCertificate)
		}
	}
}

// readCAsBelow takes every file for a CA, as Consul does, and every symlink for a file.
func (r *tlsReader) readCAsBelow(path string) {
	if info, err := r.files.Stat(path); err != nil || !info.IsDir() {
		r.readCAs("ca_path", path, r.CAPath.Source)
		return
	}
	entries, err := r.files.ReadDir(path)
	if err != nil {
		r.fault("ca_path", path, r.CAPath.Source, err)
	}
	for _, entry := range entries {
		switch child := filepath.Join(path, entry.Name()); {
		case len(r.Faults) > 0:
			return
		case entry.IsDir():
			r.readCAsBelow(child)
		default:
			r.readCAs("ca_path", child, r.CAPath.Source)
		}
	}
}

func (r *tlsReader) readPair() {
	certPEM, hasCert := r.read("cert_file", r.CertFile.V, r.CertFile.Source)
	keyPEM, hasKey := r.read("key_file", r.KeyFile.V, r.KeyFile.Source)
	chain := CertificatesIn(certPEM)
	switch {
	case hasCert && len(chain) == 0:
		r.fault("cert_file", r.CertFile.V, r.CertFile.Source, ErrNoCertificate)
	case hasCert && hasKey:
		if _, err := tls.X509KeyPair(certPEM, keyPEM); err != nil {
			r.fault("key_file", r.KeyFile.V, r.KeyFile.Source, &NotItsKeyError{r.CertFile.V, err})
			return
		}
		r.Chain = chain
	}
}

// NotItsKeyError is the Err of a key file that does not go with its certificate.
type NotItsKeyError struct {
	CertFile string
	Err      error
}

func (e *NotItsKeyError) Error() string {
	return "it is not the key of " + e.CertFile + " (" + e.Err.Error() + ")"
}

// CertificatesIn passes over what is no certificate.
func CertificatesIn(data []byte) (certs []*x509.Certificate) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); block.Type == "CERTIFICATE" && err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}
