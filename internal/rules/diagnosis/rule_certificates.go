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

func (v view) outOfDate(a ObservedAgent) bool {
	return v.Now.After(a.TLS.Chain[0].NotAfter) || v.Now.Before(a.TLS.Chain[0].NotBefore)
}

// certificateDates finds servers whose certificate or CA is out of date, or soon will be.
func certificateDates(v view) []Conclusion {
	servers := v.serversWithCertificate()
	if expired := where(servers, v.outOfDate); len(expired) > 0 {
		f := finding.Fail(finding.TLSExpiry,
			"Agents open no new connection to such a server. If the dates look right, check the clocks.",
			"%s", v.describeDates(expired))
		return conclude(f.About(subject(expired)), v.renew(expired))
	}

	for _, a := range v.servers {
		invalid, ok := errors.AsType[x509.CertificateInvalidError](a.TLS.Untrusted)
		if ok && invalid.Reason == x509.Expired {
			return conclude(finding.Fail(finding.TLSExpiry,
				"Give every agent a valid CA and a certificate from it, and reload them.",
				"the CA behind the certificate of %s %s", a.name(), Validity(invalid.Cert, v.Now)))
		}
	}

	expiring := where(servers, func(a ObservedAgent) bool { return Validity(a.TLS.Chain[0], v.Now) != "" })
	if len(expiring) > 0 {
		f := finding.Warn(finding.TLSExpiry, "Renew before then.", "%s", v.describeDates(expiring))
		return conclude(f.About(subject(expiring)), v.renew(expiring))
	}
	return nil
}

func (v view) describeDates(servers []ObservedAgent) string {
	return list(each(servers, func(a ObservedAgent) string {
		return "the certificate of " + a.name() + " " + Validity(a.TLS.Chain[0], v.Now)
	}))
}

// ownCertificates checks the dates in the local agent's certificate files.
// It skips the certificate that a server shows in its handshake, which certificateDates checks.
func ownCertificates(v view) []Conclusion {
	var conclusions []Conclusion
	for _, path := range slices.Sorted(maps.Keys(v.Local.Certificates)) {
		cert := v.Local.Certificates[path]
		fault := Validity(cert, v.Now)
		isServed := len(v.self.TLS.Chain) > 0 && cert.Equal(v.self.TLS.Chain[0])
		if fault == "" || isServed {
			continue
		}

		f := finding.Warn(finding.TLSExpiry, "Renew it, and reload the agent.", "the certificate in %s %s", path, fault)
		conclusions = append(conclusions, Conclusion{Finding: f.About(v.self.name())})
	}
	return conclusions
}
