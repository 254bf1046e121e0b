package checks

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const renewHint = "Renew it, and reload the agent: peers refuse a certificate outside its dates. " +
	"If the dates look right, check the clocks."

// expiries finds the certificates of one protocol that are outside their dates, or soon will be.
func expiries(l agent.Local, protocol agent.Credentials) []finding.Finding {
	// Peers are taken to have the same settings as this agent.
	isRPC := protocol.Name == l.Config.RPC().Name
	verifiesServers := isRPC && protocol.VerifyOutgoing.V
	verifiesCallers := isRPC && protocol.VerifyIncoming.V
	isVerifiedServer := verifiesServers && l.Config.Server.V
	return append(
		chainExpiries(protocol, l.Now, isVerifiedServer || verifiesCallers),
		caExpiry(protocol, l.Now, verifiesServers || verifiesCallers)...)
}

func isOutsideDates(cert *x509.Certificate, now time.Time) bool {
	return now.Before(cert.NotBefore) || now.After(cert.NotAfter)
}

// chainExpiries is told whether RPC needs the chain.
func chainExpiries(protocol agent.Credentials, now time.Time, needed bool) []finding.Finding {
	var findings []finding.Finding
	for i, cert := range protocol.Chain {
		fault := diagnosis.Validity(cert, now)
		if fault == "" {
			continue
		}
		what := "the certificate"
		if i > 0 {
			what = "an intermediate certificate in"
		}
		// An intermediate may be left over from a former chain, which peers do without.
		keepsOut := needed && i == 0 && isOutsideDates(cert, now)
		findings = append(findings, finding.Warn(finding.TLSExpiry, renewHint,
			"%s %s %s", what, protocol.CertFile.V, fault).From(protocol.CertFile.Source).KeepsOutIf(keepsOut))
	}
	return findings
}

// caExpiry warns only if no issuer is valid, since a bundle may keep an old CA beside the new one.
func caExpiry(protocol agent.Credentials, now time.Time, needed bool) []finding.Finding {
	cas := issuers(protocol)
	isValid := func(ca *x509.Certificate) bool { return diagnosis.Validity(ca, now) == "" }
	if len(cas) == 0 || slices.ContainsFunc(cas, isValid) {
		return nil
	}

	latest := slices.MaxFunc(cas, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	path := cmp.Or(protocol.CAFile.V, protocol.CAPath.V)
	source := cmp.Or(protocol.CAFile.Source, protocol.CAPath.Source)
	stillServes := slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return !isOutsideDates(ca, now) })
	return one(finding.Warn(finding.TLSExpiry, renewHint,
		"the CA in %s %s", path, diagnosis.Validity(latest, now)).From(source).KeepsOutIf(needed && !stillServes))
}

// issuers returns the CAs that the agent's chain names as an issuer. If it names none of them, it returns all.
func issuers(protocol agent.Credentials) []*x509.Certificate {
	var named []*x509.Certificate
	for _, ca := range protocol.CAs {
		namesCA := func(cert *x509.Certificate) bool { return bytes.Equal(cert.RawIssuer, ca.RawSubject) }
		if slices.ContainsFunc(protocol.Chain, namesCA) {
			named = append(named, ca)
		}
	}
	if len(named) == 0 {
		return protocol.CAs
	}
	return named
}
