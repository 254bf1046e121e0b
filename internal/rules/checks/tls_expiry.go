package checks

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const renew = "Renew it: peers refuse a certificate outside its dates. If the dates look right, check the clocks."

func expiries(l agent.Local, p agent.Credentials) (findings []finding.Finding) {
	for i, cert := range p.Chain {
		what := "the certificate"
		if i > 0 {
			what = "an intermediate certificate in"
		}
		if fault := diagnosis.Validity(cert, l.Now); fault != "" {
			findings = append(findings, finding.Warn(finding.TLSExpiry, renew, "%s %s %s", what, p.CertFile.V, fault).From(p.CertFile.Source))
		}
	}
	// A bundle may keep an old CA beside the new one.
	cas := issuers(p)
	if len(cas) > 0 && !slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return diagnosis.Validity(ca, l.Now) == "" }) {
		last := slices.MaxFunc(cas, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		findings = append(findings, finding.Warn(finding.TLSExpiry, renew,
			"the CA in %s %s", cmp.Or(p.CAFile.V, p.CAPath.V), diagnosis.Validity(last, l.Now)).From(cmp.Or(p.CAFile.Source, p.CAPath.Source)))
	}
	return findings
}

// issuers returns the CAs that the agent's certificate names, or else all.
func issuers(p agent.Credentials) []*x509.Certificate {
	named := slices.DeleteFunc(slices.Clone(p.CAs), func(ca *x509.Certificate) bool {
		return !slices.ContainsFunc(p.Chain, func(cert *x509.Certificate) bool { return bytes.Equal(cert.RawIssuer, ca.RawSubject) })
	})
	if len(named) == 0 {
		return p.CAs
	}
	return named
}
