package diagnosis

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// A reload reads the CA, the certificate and the key again. Unlike a restart, it cannot cost the quorum.
var reloadTLS = do(Reload, "reload the agent, with SIGHUP or `consul reload`.")

// serversWithCertificate returns the servers that showed one in a TLS handshake.
func (v view) serversWithCertificate() []ObservedAgent {
	return where(v.servers, func(a ObservedAgent) bool { return len(a.TLS.Chain) > 0 })
}

// refusedHandshakes finds why the local agent and a server cannot agree on TLS for RPC.
func refusedHandshakes(v view) []Conclusion {
	needTLS := where(v.servers, func(a ObservedAgent) bool { return a.NeedsTLS })
	if len(needTLS) > 0 {
		return conclude(finding.Fail(finding.TLSRejected,
			"Set verify_outgoing and ca_file, with a certificate or auto_encrypt.",
			"%s speaks RPC in plain text, and %s %s up on that for TLS",
			v.self.name(), names(needTLS), byCount(len(needTLS), "hangs", "hang")))
	}

	lackTLS := where(v.servers, func(a ObservedAgent) bool { return a.HasNoTLS })
	if len(lackTLS) > 0 {
		f := finding.Fail(finding.TLSRejected,
			"Give the servers their certificates before any agent gets verify_outgoing.",
			"%s needs TLS for RPC, and %s %s none", v.self.name(), names(lackTLS), byCount(len(lackTLS), "has", "have"))
		return conclude(f.From(v.config.RPC().VerifyOutgoing.Source))
	}

	servers := v.serversWithCertificate()
	untrusted := where(servers, func(a ObservedAgent) bool { return a.TLS.Untrusted != nil && !v.outOfDate(a) })
	if len(untrusted) > 0 {
		return v.untrustedServers(untrusted)
	}

	refusing := where(servers, func(a ObservedAgent) bool { return a.TLS.Refused != nil })
	if len(refusing) > 0 {
		return v.refusedByServers(refusing)
	}
	return nil
}

// untrustedServers is for servers whose certificates the local agent refuses.
func (v view) untrustedServers(untrusted []ObservedAgent) []Conclusion {
	handshake := untrusted[0].TLS
	f := finding.Fail(finding.TLSRejected,
		"Every agent needs the same CA, and a server's certificate must name "+v.serverName()+".",
		"%s refuses the certificate of %s, issued by %.200q: %v",
		v.self.name(), labels(untrusted), ShortName(handshake.Chain[0].Issuer), handshake.Untrusted)

	// If no other server has a certificate from this agent's CA, it is this agent that has the wrong CA.
	others := where(v.serversWithCertificate(), func(a ObservedAgent) bool { return a.Addr != v.self.Addr })
	hasKnownCA := func(a ObservedAgent) bool {
		_, unknown := errors.AsType[x509.UnknownAuthorityError](a.TLS.Untrusted)
		return !unknown
	}
	if len(others) > 0 && !slices.ContainsFunc(others, hasKnownCA) {
		takeUp := reloadTLS
		// Such a client handles no reload while it is still asking for its certificate.
		if v.config.AutoTLS() {
			takeUp = restart
		}
		return conclude(f.About(v.self.name()),
			configure("ca_file", "", "install the CA that the servers have, and a certificate from it.").on(v.self),
			takeUp.on(v.self))
	}
	return conclude(f.About(subject(untrusted)), v.renew(untrusted))
}

// refusedByServers is for servers that refuse the local agent's certificate, or its lack of one.
func (v view) refusedByServers(refusing []ObservedAgent) []Conclusion {
	rpc := v.config.RPC()
	refusal := refusing[0].TLS.Refused
	if rpc.HasCertificate() {
		f := finding.Fail(finding.TLSRejected,
			"Give this agent a valid certificate for clientAuth from the CA that the servers have, and reload it.",
			"%s %s the certificate of %s, %s: %v",
			names(refusing), byCount(len(refusing), "refuses", "refuse"), v.self.name(), rpc.CertFile.V, refusal)
		return conclude(f.About(v.self.name()).From(rpc.CertFile.Source))
	}

	// Such an agent keeps its certificate in memory, so only the handshake of consul-init lacked one.
	if v.config.AutoTLS() {
		return nil
	}
	f := finding.Fail(finding.TLSRejected, "Set cert_file and key_file, or use auto_encrypt.",
		"%s has no certificate, and %s %s one: %v",
		v.self.name(), names(refusing), byCount(len(refusing), "needs", "need"), refusal)
	return conclude(f.From(rpc.VerifyOutgoing.Source))
}

func (v view) serverName() string { return "server." + sanitized(v.datacenter) + "." + v.domain() }

func (v view) renew(servers []ObservedAgent) []action {
	create := finding.ShellWords("consul", "tls", "cert", "create", "-server",
		"-dc="+sanitized(v.datacenter), "-domain="+v.domain())
	text := "Issue a certificate for " + v.serverName() +
		" to each of them. With Consul's own CA, run this where the CA's key is:"
	issue := slices.Repeat([]command{func(shell) string { return create }}, len(servers))
	return slices.Concat(
		do(Command, text, issue...).anywhere(),
		configure("cert_file", "", "install a new certificate as its cert_file, and the key as its key_file.").on(servers...),
		reloadTLS.on(servers...))
}

// ShortName is how findings give a certificate's subject or issuer: by its common name, if it has one.
func ShortName(name pkix.Name) string { return cmp.Or(name.CommonName, name.String()) }
