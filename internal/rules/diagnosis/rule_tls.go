package diagnosis

import (
	"crypto/x509"
	"errors"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// serversWithCertificate returns the servers that showed a certificate, and that keep accepts.
func (v view) serversWithCertificate(keep func(ObservedAgent) bool) []ObservedAgent {
	return where(v.servers, func(a ObservedAgent) bool { return len(a.TLS.Chain) > 0 && keep(a) })
}

func refusedHandshakes(v view) []Conclusion {
	rpc := v.config.RPC()
	if servers := where(v.servers, func(a ObservedAgent) bool { return a.NeedsTLS }); len(servers) > 0 {
		return conclude(finding.Fail(finding.TLSRejected, "Set verify_outgoing and ca_file, with a certificate or auto_encrypt.",
			"%s speaks RPC in plain text, and %s %s up on that for TLS", v.self.name(), names(servers), byCount(len(servers), "hangs", "hang")))
	}
	if servers := where(v.servers, func(a ObservedAgent) bool { return a.HasNoTLS }); len(servers) > 0 {
		return conclude(finding.Fail(finding.TLSRejected, "Give the servers their certificates before any agent gets verify_outgoing.",
			"%s needs TLS for RPC, and %s %s none", v.self.name(), names(servers), byCount(len(servers), "has", "have")).From(rpc.VerifyOutgoing.Source))
	}
	if untrusted := v.serversWithCertificate(func(a ObservedAgent) bool { return a.TLS.Untrusted != nil && !v.outOfDate(a) }); len(untrusted) > 0 {
		f := finding.Fail(finding.TLSRejected, "Every agent needs the same CA, and a server's certificate must name "+v.serverName()+".",
			"%s refuses the certificate of %s, issued by %.200q: %v", v.self.name(), labels(untrusted), untrusted[0].TLS.Chain[0].Issuer, untrusted[0].TLS.Untrusted)
		others := v.serversWithCertificate(func(a ObservedAgent) bool { return a.Addr != v.self.Addr })
		ofKnownCA := func(a ObservedAgent) bool {
			_, unknown := errors.AsType[x509.UnknownAuthorityError](a.TLS.Untrusted)
			return !unknown
		}
		// If no peer is of this agent's CA, this agent is the odd one.
		if len(others) > 0 && !slices.ContainsFunc(others, ofKnownCA) {
			return conclude(f.About(v.self.name()), v.beside(v.self, "install the CA that the servers have, and a certificate from it."), v.beside(v.self, restart))
		}
		return conclude(f.About(subject(untrusted)), v.renew(untrusted))
	}
	switch refusing := v.serversWithCertificate(func(a ObservedAgent) bool { return a.TLS.Refused != nil }); {
	case len(refusing) == 0:
	case rpc.HasCertificate():
		return conclude(finding.Fail(finding.TLSRejected, "Give this agent a valid certificate for clientAuth from the CA that the servers have, and restart it.",
			"%s %s the certificate of %s, %s: %v", names(refusing), byCount(len(refusing), "refuses", "refuse"), v.self.name(), rpc.CertFile.V, refusing[0].TLS.Refused).
			About(v.self.name()).From(rpc.CertFile.Source))
	// Such an agent gets a certificate in memory, which nobody else can show.
	case !v.config.AutoTLS():
		return conclude(finding.Fail(finding.TLSRejected, "Set cert_file and key_file, or use auto_encrypt.",
			"%s has no certificate, and %s %s one: %v", v.self.name(), names(refusing), byCount(len(refusing), "needs", "need"), refusing[0].TLS.Refused).From(rpc.VerifyOutgoing.Source))
	}
	return nil
}

func (v view) serverName() string { return "server." + sanitized(v.datacenter) + "." + v.domain() }

func (v view) renew(servers []ObservedAgent) []Step {
	create := []string{"consul", "tls", "cert", "create", "-server", "-dc=" + sanitized(v.datacenter), "-domain=" + v.domain()}
	issue := Step{
		Text:     "Issue a certificate for " + v.serverName() + " to each of them. With Consul's own CA, run this where the CA's key is:",
		Commands: slices.Repeat([]string{finding.ShellWords(create...)}, len(servers)),
	}
	return slices.Concat([]Step{issue}, v.on(servers, "install a new certificate as its cert_file, and the key as its key_file."), v.on(servers, rollOver))
}
