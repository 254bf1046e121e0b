package onhost

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

const maxPEMSize = 8 << 20

// readTLS reads the files of each protocol.
func readTLS(files machine.Files, c *agentconfig.Config) agent.TLS {
	var all agent.TLS
	for _, protocol := range c.Protocols() {
		// Most agents have one set of files for all three, and a key is costly to parse.
		i := slices.IndexFunc(all, func(read agent.Credentials) bool { return sameFiles(read.Protocol, protocol) })
		if i < 0 {
			all = append(all, readCredentials(files, protocol))
			continue
		}
		shared := all[i]
		shared.Protocol = protocol
		all = append(all, shared)
	}
	return all
}

func sameFiles(a, b agentconfig.Protocol) bool {
	return a.CAFile == b.CAFile && a.CAPath == b.CAPath && a.CertFile == b.CertFile && a.KeyFile == b.KeyFile
}

func readCredentials(files machine.Files, p agentconfig.Protocol) agent.Credentials {
	r := tlsReader{files: files, Credentials: agent.Credentials{Protocol: p}}
	switch {
	case p.CAFile.V != "":
		r.readCAs("ca_file", p.CAFile.V, p.CAFile.Source)
	case p.CAPath.V != "":
		r.readCAsBelow(p.CAPath.V)
		if len(r.CAs) == 0 && len(r.Faults) == 0 {
			r.fault("ca_path", p.CAPath.V, p.CAPath.Source, agent.ErrNoCertificate)
		}
	}
	if len(r.Faults) > 0 {
		r.CAs = nil
	}
	if p.HasCertificate() {
		r.readPair()
	}
	return r.Credentials
}

// tlsReader fills one protocol's Credentials.
type tlsReader struct {
	files machine.Files
	agent.Credentials
}

// read notes a fault if the file cannot be had. key is the setting that names it.
func (r *tlsReader) read(key, path, source string) (data []byte, ok bool) {
	data, err := r.files.ReadFile(path, maxPEMSize)
	switch {
	case machine.HasPlaceholder(path) || machine.HasPlaceholder(string(data)):
		err = &machine.Unknown{Why: "is known only where the agent runs"}
	case errors.Is(err, safefile.ErrNotRegular):
		err = &machine.Unknown{Why: "is a pipe, which is left for Consul to read"}
	}
	if err != nil {
		r.fault(key, path, source, err)
	}
	return data, err == nil
}

func (r *tlsReader) fault(key, path, source string, err error) {
	fault := agent.FileFault{Key: key, Path: path, Source: source, Err: bareError(err)}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		fault.NoDirectory = path == r.CAPath.V || !machine.Exists(r.files, filepath.Dir(path))
	case errors.Is(err, fs.ErrPermission):
		fault.Closed = r.closedOnTheWayTo(path, err)
	}
	r.Faults = append(r.Faults, fault)
}

// closedOnTheWayTo returns the deepest part of path that can still be seen, which is the one that keeps us out.
func (r *tlsReader) closedOnTheWayTo(path string, denied error) *agent.Blocked {
	for at := path; at != filepath.Dir(at); at = filepath.Dir(at) {
		if info, err := r.files.Stat(at); err == nil {
			return &agent.Blocked{Path: at, Info: info, Err: denied}
		}
	}
	return nil
}

func (r *tlsReader) readCAs(key, path, source string) {
	data, ok := r.read(key, path, source)
	if !ok {
		return
	}
	found := agent.CertificatesIn(data)
	if len(found) == 0 {
		r.fault(key, path, source, agent.ErrNoCertificate)
	}
	r.CAs = append(r.CAs, found...)
}

// readCAsBelow takes every file for a CA, as Consul does, and every symlink for a file.
func (r *tlsReader) readCAsBelow(path string) {
	source := r.CAPath.Source
	if info, err := r.files.Stat(path); err != nil || !info.IsDir() {
		r.readCAs("ca_path", path, source)
		return
	}
	entries, err := r.files.ReadDir(path)
	if err != nil {
		r.fault("ca_path", path, source, err)
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		switch {
		case len(r.Faults) > 0:
			return
		case entry.IsDir():
			r.readCAsBelow(child)
		default:
			r.readCAs("ca_path", child, source)
		}
	}
}

// readPair reads the agent's own certificate and its key.
func (r *tlsReader) readPair() {
	certPEM, hasCert := r.read("cert_file", r.CertFile.V, r.CertFile.Source)
	keyPEM, hasKey := r.read("key_file", r.KeyFile.V, r.KeyFile.Source)
	if !hasCert {
		return
	}
	chain := agent.CertificatesIn(certPEM)
	if len(chain) == 0 {
		r.fault("cert_file", r.CertFile.V, r.CertFile.Source, agent.ErrNoCertificate)
		return
	}
	if !hasKey {
		return
	}
	if _, err := tls.X509KeyPair(certPEM, keyPEM); err != nil {
		r.fault("key_file", r.KeyFile.V, r.KeyFile.Source, &agent.NotItsKeyError{CertFile: r.CertFile.V, Err: err})
		return
	}
	r.Chain = chain

	// On Windows, Go gives every writable file the mode 0666.
	if info, err := r.files.Stat(r.KeyFile.V); err == nil && runtime.GOOS != "windows" {
		r.KeyMode = info.Mode().Perm()
	}
}
