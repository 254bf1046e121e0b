package agentconfig

import (
	"cmp"
	"slices"
	"strings"
)

// Protocol is the TLS settings of one kind of listener.
type Protocol struct {
	// Name is the block under "tls".
	Name                              string
	CAFile, CAPath, CertFile, KeyFile Value[string]
	VerifyIncoming, VerifyOutgoing    Value[bool]
	// VerifyServerHostname applies to RPC alone, and implies VerifyOutgoing.
	VerifyServerHostname Value[bool]
}

// HasCA reports whether a CA is named.
func (p Protocol) HasCA() bool { return p.CAFile.V != "" || p.CAPath.V != "" }

// HasCertificate is false for half a pair, which Consul ignores.
func (p Protocol) HasCertificate() bool { return p.CertFile.V != "" && p.KeyFile.V != "" }

// tlsStanza mirrors the blocks under "tls".
type tlsStanza struct {
	defaults, rpc, https, grpc Protocol
}

// bindings puts each old top-level key before its successor, which then wins
// within one file. Between files the later wins, whichever form it has.
func (t *tlsStanza) bindings() []binding {
	all := []binding{
		{"ca_file", "", &t.defaults.CAFile},
		{"ca_path", "", &t.defaults.CAPath},
		{"cert_file", "", &t.defaults.CertFile},
		{"key_file", "", &t.defaults.KeyFile},
		{"verify_incoming", "", &t.defaults.VerifyIncoming},
		{"verify_incoming", "", turnsOff{&t.grpc.VerifyIncoming}},
		{"verify_incoming_rpc", "", &t.rpc.VerifyIncoming},
		{"verify_incoming_https", "", &t.https.VerifyIncoming},
		{"verify_outgoing", "", &t.defaults.VerifyOutgoing},
		{"verify_server_hostname", "", &t.rpc.VerifyServerHostname},
	}
	all = t.defaults.appendBindings(all, "tls.defaults.")
	all = t.rpc.appendBindings(all, "tls.internal_rpc.")
	all = t.https.appendBindings(all, "tls.https.")
	return t.grpc.appendBindings(all, "tls.grpc.")
}

func (p *Protocol) appendBindings(all []binding, prefix string) []binding {
	return append(all,
		binding{prefix + "ca_file", "", &p.CAFile},
		binding{prefix + "ca_path", "", &p.CAPath},
		binding{prefix + "cert_file", "", &p.CertFile},
		binding{prefix + "key_file", "", &p.KeyFile},
		binding{prefix + "verify_incoming", "", &p.VerifyIncoming},
		binding{prefix + "verify_outgoing", "", &p.VerifyOutgoing},
		binding{prefix + "verify_server_hostname", "", &p.VerifyServerHostname})
}

// turnsOff makes a setting false when another key is given, whatever its value.
type turnsOff struct{ *Value[bool] }

func (t turnsOff) fromTree(_ any, source string) error { return t.Value.fromTree(false, source) }

// withDefaults takes from defaults each setting that p lacks.
func (p Protocol) withDefaults(defaults Protocol, name string) Protocol {
	return Protocol{
		Name:           name,
		CAFile:         cmp.Or(p.CAFile, defaults.CAFile),
		CAPath:         cmp.Or(p.CAPath, defaults.CAPath),
		CertFile:       cmp.Or(p.CertFile, defaults.CertFile),
		KeyFile:        cmp.Or(p.KeyFile, defaults.KeyFile),
		VerifyIncoming: cmp.Or(p.VerifyIncoming, defaults.VerifyIncoming),
		VerifyOutgoing: cmp.Or(p.VerifyOutgoing, defaults.VerifyOutgoing),
	}
}

// RPC returns the TLS settings for the servers' RPC port.
func (c *Config) RPC() Protocol {
	p := c.tls.rpc.withDefaults(c.tls.defaults, "internal_rpc")
	p.VerifyServerHostname = cmp.Or(c.tls.rpc.VerifyServerHostname, c.tls.defaults.VerifyServerHostname)
	if p.VerifyServerHostname.V && !p.VerifyOutgoing.V {
		p.VerifyOutgoing = p.VerifyServerHostname
	}
	return p
}

// API returns the TLS settings for HTTPS.
func (c *Config) API() Protocol { return c.tls.https.withDefaults(c.tls.defaults, "https") }

// Protocols returns RPC, HTTPS and gRPC. Consul loads the files of all three,
// even of one whose port is off.
func (c *Config) Protocols() []Protocol {
	grpc := c.tls.grpc.withDefaults(c.tls.defaults, "grpc")
	grpc.VerifyOutgoing = Value[bool]{}
	return []Protocol{c.RPC(), c.API(), grpc}
}

// AutoTLS reports whether the servers will issue the agent's certificate.
func (c *Config) AutoTLS() bool { return c.AutoEncrypt.V || c.AutoConfig.V }

// ServerName returns the name that verify_server_hostname demands of a server's certificate.
func (c *Config) ServerName() string {
	return "server." + c.Datacenter.V + "." + strings.TrimSuffix(c.Domain.V, ".")
}

// SpeaksTLS reports whether the agent uses TLS towards every server.
func (c *Config) SpeaksTLS() bool { return c.RPC().VerifyOutgoing.V || c.AutoTLS() }

// UsesTLS reports whether the agent has any TLS setting, for any protocol.
func (c *Config) UsesTLS() bool {
	switch {
	case c.HTTPS.Port.V > 0:
		return true
	case c.GRPCTLS.Port.IsSet() && c.GRPCTLS.Port.V > 0: // a server has this port by default, even without TLS
		return true
	case c.AutoTLS(), c.Cloud.V != "":
		return true
	}
	return slices.ContainsFunc(c.Protocols(), func(p Protocol) bool {
		return p.HasCA() || p.CertFile.V != "" || p.KeyFile.V != "" || p.VerifyIncoming.V || p.VerifyOutgoing.V
	})
}
