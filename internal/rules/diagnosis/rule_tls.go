package diagnosis

import (
	"crypto/x509"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Validity completes "the certificate …" if its dates are wrong, or will be
// within 14 days. Otherwise it returns nothing.
func Validity(cert *x509.Certificate, now time.Time) string {
	const notice = 14 * 24 * time.Hour
	switch {
	case now.Before(cert.NotBefore):
		return "is not valid before " + Date(cert.NotBefore)
	case now.After(cert.NotAfter):
		return "expired on " + Date(cert.NotAfter)
	case now.Add(notice).After(cert.NotAfter):
		return "expires on " + Date(cert.NotAfter)
	}
	return ""
}

// Date is how findings give a time.
func Date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }

// shaken returns the servers that showed a certificate, and that keep accepts.
func (v view) shaken(keep func(ObservedAgent) bool) []ObservedAgent {
	return where(v.servers, func(a ObservedAgent) bool { return len(a.TLS.Chain) > 0 && keep(a) })
}

func (v view) outOfDate(a ObservedAgent) bool {
	return v.Now.After(a.TLS.Chain[0].NotAfter) || v.Now.Before(a.TLS.Chain[0].NotBefore)
}

func certificateDates(v view) []Conclusion {
	dates := func(servers []ObservedAgent) string {
		return list(each(servers, func(a ObservedAgent) string {
			return "the certificate of " + a.name() + " " + Validity(a.TLS.Chain[0], v.Now)
		}))
	}
	if expired := v.shaken(v.outOfDate); len(expired) > 0 {
		return found(finding.Fail(finding.TLSExpiry, "Agents open no new connection to such a server. If the dates look right, check the clocks.",
			"%s", dates(expired)).About(subject(expired)), v.renew(expired))
	}
	for _, a := range v.servers {
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](a.TLS.Untrusted); ok && invalid.Reason == x509.Expired {
			return found(finding.Fail(finding.TLSExpiry, "Give every agent a valid CA and a certificate from it, and restart them.",
				"the CA behind the certificate of %s %s", a.name(), Validity(invalid.Cert, v.Now)))
		}
	}
	if expiring := v.shaken(func(a ObservedAgent) bool { return Validity(a.TLS.Chain[0], v.Now) != "" }); len(expiring) > 0 {
		return found(finding.Warn(finding.TLSExpiry, "Renew before then.", "%s", dates(expiring)).About(subject(expiring)), v.renew(expiring))
	}
	return nil
}

func refusedHandshakes(v view) []Conclusion {
	rpc := v.config.RPC()
	if servers := where(v.servers, func(a ObservedAgent) bool { return a.NeedsTLS }); len(servers) > 0 {
		return found(finding.Fail(finding.TLSRejected, "Set verify_outgoing and ca_file, with a certificate or auto_encrypt.",
			"%s speaks RPC in plain text, and %s %s up on that for TLS", v.self.name(), names(servers), agree(len(servers), "hangs", "hang")))
	}
	if servers := where(v.servers, func(a ObservedAgent) bool { return a.HasNoTLS }); len(servers) > 0 {
		return found(finding.Fail(finding.TLSRejected, "Give the servers their certificates before any agent gets verify_outgoing.",
			"%s needs TLS for RPC, and %s %s none", v.self.name(), names(servers), agree(len(servers), "has", "have")).From(rpc.VerifyOutgoing.Source))
	}
	if untrusted := v.shaken(func(a ObservedAgent) bool { return a.TLS.Untrusted != nil && !v.outOfDate(a) }); len(untrusted) > 0 {
		f := finding.Fail(finding.TLSRejected, "Every agent needs the same CA, and a server's certificate must name "+v.serverName()+".",
			"%s refuses the certificate of %s, issued by %.200q: %v", v.self.name(), labels(untrusted), untrusted[0].TLS.Chain[0].Issuer, untrusted[0].TLS.Untrusted)
		others := v.shaken(func(a ObservedAgent) bool { return a.Addr != v.self.Addr })
		ofKnownCA := func(a ObservedAgent) bool {
			_, unknown := errors.AsType[x509.UnknownAuthorityError](a.TLS.Untrusted)
			return !unknown
		}
		// If no peer is of this agent's CA, this agent is the odd one.
		if len(others) > 0 && !slices.ContainsFunc(others, ofKnownCA) {
			return found(f.About(v.self.name()), v.beside(v.self, "install the CA that the servers have, and a certificate from it."), v.beside(v.self, restart))
		}
		return found(f.About(subject(untrusted)), v.renew(untrusted))
	}
	switch refusing := v.shaken(func(a ObservedAgent) bool { return a.TLS.Refused != nil }); {
	case len(refusing) == 0:
	case rpc.HasCertificate():
		return found(finding.Fail(finding.TLSRejected, "Give this agent a valid certificate for clientAuth from the CA that the servers have, and restart it.",
			"%s %s the certificate of %s, %s: %v", names(refusing), agree(len(refusing), "refuses", "refuse"), v.self.name(), rpc.CertFile.V, refusing[0].TLS.Refused).
			About(v.self.name()).From(rpc.CertFile.Source))
	// Such an agent gets a certificate in memory, which nobody else can show.
	case !v.config.AutoTLS():
		return found(finding.Fail(finding.TLSRejected, "Set cert_file and key_file, or use auto_encrypt.",
			"%s has no certificate, and %s %s one: %v", v.self.name(), names(refusing), agree(len(refusing), "needs", "need"), refusing[0].TLS.Refused).From(rpc.VerifyOutgoing.Source))
	}
	return nil
}

func (v view) serverName() string { return "server." + shown(v.datacenter) + "." + v.domain() }

func (v view) renew(servers []ObservedAgent) []Step {
	create := []string{"consul", "tls", "cert", "create", "-server", "-dc=" + shown(v.datacenter), "-domain=" + v.domain()}
	issue := Step{
		Text:     "Issue a certificate for " + v.serverName() + " to each of them. With Consul's own CA, run this where the CA's key is:",
		Commands: slices.Repeat([]string{finding.ShellWords(create...)}, len(servers)),
	}
	return slices.Concat([]Step{issue}, v.on(servers, "install a new certificate as its cert_file, and the key as its key_file."), v.on(servers, rollOver))
}

// ownCertificates leaves a server's own to certificateDates, which sees the one that it really shows.
func ownCertificates(v view) (verdicts []Conclusion) {
	for _, path := range slices.Sorted(maps.Keys(v.Local.Certificates)) {
		cert := v.Local.Certificates[path]
		if fault := Validity(cert, v.Now); fault != "" && (len(v.self.TLS.Chain) == 0 || !cert.Equal(v.self.TLS.Chain[0])) {
			verdicts = append(verdicts, found(finding.Warn(finding.TLSExpiry, "Renew it, and reload the agent.", "the certificate in %s %s", path, fault).About(v.self.name()))...)
		}
	}
	return verdicts
}

func (v view) expiries() map[string]time.Time {
	ends := map[string]time.Time{}
	for path, cert := range v.Local.Certificates {
		ends[path] = cert.NotAfter
	}
	for _, a := range v.shaken(func(ObservedAgent) bool { return true }) {
		ends["server "+a.name()] = a.TLS.Chain[0].NotAfter
	}
	return ends
}
