package doctor

import (
	"crypto/x509"
	"errors"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// shaken returns the servers that showed a certificate, and that keep accepts.
func (v view) shaken(keep func(Agent) bool) []Agent {
	return where(v.servers, func(a Agent) bool { return len(a.TLS.Chain) > 0 && keep(a) })
}

func (v view) outOfDate(a Agent) bool {
	return v.Now.After(a.TLS.Chain[0].NotAfter) || v.Now.Before(a.TLS.Chain[0].NotBefore)
}

func certificateDates(v view) []verdict {
	dates := func(servers []Agent) string {
		return list(each(servers, func(a Agent) string {
			return "the certificate of " + a.name() + " " + checks.Validity(a.TLS.Chain[0], v.Now)
		}))
	}
	if expired := v.shaken(v.outOfDate); len(expired) > 0 {
		return found(finding.Fail(finding.TLSExpiry, "Agents open no new connection to such a server. If the dates look right, check the clocks.",
			"%s", dates(expired)).About(subject(expired)), v.renew(expired))
	}
	for _, a := range v.servers {
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](a.TLS.Untrusted); ok && invalid.Reason == x509.Expired {
			return found(finding.Fail(finding.TLSExpiry, "Give every agent a valid CA and a certificate from it, and restart them.",
				"the CA behind the certificate of %s %s", a.name(), checks.Validity(invalid.Cert, v.Now)))
		}
	}
	if expiring := v.shaken(func(a Agent) bool { return checks.Validity(a.TLS.Chain[0], v.Now) != "" }); len(expiring) > 0 {
		return found(finding.Warn(finding.TLSExpiry, "Renew before then.", "%s", dates(expiring)).About(subject(expiring)), v.renew(expiring))
	}
	return nil
}

func refusedCertificates(v view) []verdict {
	if untrusted := v.shaken(func(a Agent) bool { return a.TLS.Untrusted != nil }); len(untrusted) > 0 {
		f := finding.Fail(finding.TLSRejected, "Every agent needs the same CA, and a server's certificate must name "+v.serverName()+".",
			"%s refuses the certificate of %s: %v", v.self.name(), labels(untrusted), untrusted[0].TLS.Untrusted)
		others := v.shaken(func(a Agent) bool { return a.Addr != v.self.Addr })
		ofKnownCA := func(a Agent) bool {
			_, unknown := errors.AsType[x509.UnknownAuthorityError](a.TLS.Untrusted)
			return !unknown
		}
		// If no peer is of this agent's CA, this agent is the odd one.
		if len(others) > 0 && !slices.ContainsFunc(others, ofKnownCA) {
			return found(f.About(v.self.name()), v.beside(v.self, "install the CA that the servers have, and a certificate from it."), v.beside(v.self, restart))
		}
		return found(f.About(subject(untrusted)), v.renew(untrusted))
	}
	// An agent with no certificate file gets one in memory, which doctor cannot show.
	if refusing := v.shaken(func(a Agent) bool { return a.TLS.Refused != nil }); len(refusing) > 0 && v.Local.CertFile != "" {
		return found(finding.Fail(finding.TLSRejected, "Give this agent a valid certificate from the CA that the servers have, and restart it.",
			"%s %s the certificate of %s: %v", names(refusing), agree(len(refusing), "refuses", "refuse"), v.self.name(), refusing[0].TLS.Refused).
			About(v.self.name()).From(v.Local.CertFile))
	}
	return nil
}

func (v view) serverName() string { return "server." + shown(v.datacenter) + "." + v.Local.Domain }

func (v view) renew(servers []Agent) []Step {
	create := []string{"consul", "tls", "cert", "create", "-server", "-dc=" + shown(v.datacenter), "-domain=" + v.Local.Domain}
	issue := Step{
		Text:     "Issue a certificate for " + v.serverName() + " to each of them. With Consul's own CA, run this where the CA's key is:",
		Commands: slices.Repeat([]string{finding.ShellWords(create...)}, len(servers)),
	}
	return slices.Concat([]Step{issue}, v.on(servers, "install a new certificate as its cert_file, and the key as its key_file."), v.on(servers, rollOver))
}
