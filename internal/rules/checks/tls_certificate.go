package checks

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// unfitForPeers takes the peers to be set up like this agent.
func unfitForPeers(l agent.Local, rpc agent.Credentials) (findings []finding.Finding) {
	const code = finding.TLSRejected
	c := l.Config
	if !rpc.VerifyOutgoing.V || c.AutoTLS() || c.Cloud.V != "" {
		return nil
	}
	if c.Server.V && rpc.CertFile.V == "" && rpc.KeyFile.V == "" {
		return one(finding.Warn(code, "Set cert_file and key_file.",
			"this server has no certificate, and peers with verify_outgoing need one").From(rpc.VerifyOutgoing.Source))
	}
	if len(rpc.Chain) == 0 {
		return nil
	}
	own, file := rpc.Chain[0], rpc.CertFile
	if name := c.ServerName(); c.Server.V && rpc.VerifyServerHostname.V && !machine.HasPlaceholder(name) && own.VerifyHostname(name) != nil {
		findings = append(findings, finding.Warn(code, "Issue one with that DNS name, as `"+finding.ShellWords("consul", "tls", "cert", "create", "-server", "-dc="+c.Datacenter.V)+"` does.",
			"%s names %s, and peers with verify_server_hostname need %s", file.V, namesIn(own), name).From(file.Source))
	}
	var uses []x509.ExtKeyUsage
	if c.Server.V {
		uses = append(uses, x509.ExtKeyUsageServerAuth)
	}
	if rpc.VerifyIncoming.V {
		uses = append(uses, x509.ExtKeyUsageClientAuth)
	}
	for _, use := range uses {
		if !allows(own, use) {
			needed := map[x509.ExtKeyUsage]string{x509.ExtKeyUsageServerAuth: "serverAuth", x509.ExtKeyUsageClientAuth: "clientAuth"}[use]
			findings = append(findings, finding.Warn(code, "Issue one for both serverAuth and clientAuth: an agent shows the same certificate in both directions.",
				"%s has an extended key usage without %s, which peers need", file.V, needed).From(file.Source))
		}
	}
	if len(uses) > 0 && len(rpc.CAs) > 0 && !signedBy(rpc.Chain, rpc.CAs) {
		findings = append(findings, finding.Warn(code, "Issue it from that CA, or add the intermediate certificates to cert_file.",
			"%s is issued by %q, and peers need one that leads to the CA in %s, %q",
			file.V, own.Issuer, cmp.Or(rpc.CAFile.V, rpc.CAPath.V), rpc.CAs[0].Subject).From(file.Source))
	}
	return findings
}

func namesIn(cert *x509.Certificate) string {
	if len(cert.DNSNames) == 0 {
		return "no DNS name (its common name does not count)"
	}
	return fmt.Sprintf("%.200s", strings.Join(cert.DNSNames, ", "))
}

func allows(cert *x509.Certificate, use x509.ExtKeyUsage) bool {
	return len(cert.ExtKeyUsage)+len(cert.UnknownExtKeyUsage) == 0 ||
		slices.Contains(cert.ExtKeyUsage, use) || slices.Contains(cert.ExtKeyUsage, x509.ExtKeyUsageAny)
}

// signedBy leaves the dates to their own finding.
func signedBy(chain, cas []*x509.Certificate) bool {
	pool := func(certs []*x509.Certificate) *x509.CertPool {
		p := x509.NewCertPool()
		for _, cert := range certs {
			p.AddCert(cert)
		}
		return p
	}
	_, err := chain[0].Verify(x509.VerifyOptions{Roots: pool(cas), Intermediates: pool(chain[1:]), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	invalid, is := errors.AsType[x509.CertificateInvalidError](err)
	return err == nil || is && invalid.Reason == x509.Expired
}
