package checks

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// certificateForPeers finds why peers would refuse the agent's certificate for RPC.
// No peer is asked: they are taken to have the same settings and CA as this agent.
func certificateForPeers(l agent.Local, rpc agent.Credentials) []finding.Finding {
	c := l.Config
	switch {
	case !rpc.VerifyOutgoing.V || c.AutoTLS() || c.Cloud.V != "":
		return nil
	case c.Server.V && rpc.CertFile.V == "" && rpc.KeyFile.V == "":
		return one(finding.Warn(finding.TLSRejected, "Set cert_file and key_file.",
			"this server has no certificate, and peers with verify_outgoing need one").From(rpc.VerifyOutgoing.Source).
			KeepsOutIf(true))
	case len(rpc.Chain) == 0:
		return nil
	}

	var findings []finding.Finding
	if c.Server.V {
		findings = append(findings, wrongServerName(c, rpc)...)
		findings = append(findings, missingKeyUsage(rpc, x509.ExtKeyUsageServerAuth, "serverAuth")...)
	}
	if rpc.VerifyIncoming.V {
		findings = append(findings, missingKeyUsage(rpc, x509.ExtKeyUsageClientAuth, "clientAuth")...)
	}
	peersVerifyIt := c.Server.V || rpc.VerifyIncoming.V
	if peersVerifyIt {
		findings = append(findings, wrongIssuer(rpc, l.Now)...)
	}

	for i, f := range findings {
		findings[i] = f.KeepsOutIf(true)
	}
	return findings
}

func wrongServerName(c *agentconfig.Config, rpc agent.Credentials) []finding.Finding {
	cert := rpc.Chain[0]
	name := c.ServerName()
	if !rpc.VerifyServerHostname.V || machine.HasPlaceholder(name) || cert.VerifyHostname(name) == nil {
		return nil
	}

	command := finding.ShellWords("consul", "tls", "cert", "create", "-server", "-dc="+c.Datacenter.V)
	return one(finding.Warn(finding.TLSRejected, "Issue one with that DNS name, as `"+command+"` does.",
		"%s names %s, and peers with verify_server_hostname need %s",
		rpc.CertFile.V, describeDNSNames(cert), name).From(rpc.CertFile.Source))
}

func describeDNSNames(cert *x509.Certificate) string {
	if len(cert.DNSNames) == 0 {
		return "no DNS name (its common name does not count)"
	}
	return fmt.Sprintf("%.200s", strings.Join(cert.DNSNames, ", "))
}

func missingKeyUsage(rpc agent.Credentials, usage x509.ExtKeyUsage, usageName string) []finding.Finding {
	if allowsUsage(rpc.Chain[0], usage) {
		return nil
	}
	return one(finding.Warn(finding.TLSRejected,
		"Issue one for both serverAuth and clientAuth: an agent shows the same certificate in both directions.",
		"%s has an extended key usage without %s, which peers need", rpc.CertFile.V, usageName).From(rpc.CertFile.Source))
}

func allowsUsage(cert *x509.Certificate, usage x509.ExtKeyUsage) bool {
	if len(cert.ExtKeyUsage) == 0 && len(cert.UnknownExtKeyUsage) == 0 {
		return true // a certificate that lists no usage allows all
	}
	return slices.Contains(cert.ExtKeyUsage, usage) || slices.Contains(cert.ExtKeyUsage, x509.ExtKeyUsageAny)
}

func wrongIssuer(rpc agent.Credentials, now time.Time) []finding.Finding {
	if len(rpc.CAs) == 0 || leadsToCA(rpc.Chain, rpc.CAs, now) {
		return nil
	}
	f := finding.Warn(finding.TLSRejected, "Issue it from that CA, or add the intermediate certificates to cert_file.",
		"%s is issued by %q, and peers need one that leads to the CA in %s, %q",
		rpc.CertFile.V, diagnosis.ShortName(rpc.Chain[0].Issuer),
		cmp.Or(rpc.CAFile.V, rpc.CAPath.V), diagnosis.ShortName(rpc.CAs[0].Subject))
	return one(f.From(rpc.CertFile.Source))
}

// leadsToCA reports whether one of cas has signed the chain. A chain outside its dates passes: expiries reports that.
func leadsToCA(chain, cas []*x509.Certificate, now time.Time) bool {
	_, err := chain[0].Verify(x509.VerifyOptions{
		CurrentTime:   now,
		Roots:         certPool(cas),
		Intermediates: certPool(chain[1:]),
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	})
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok {
		return invalid.Reason == x509.Expired
	}
	return err == nil
}

func certPool(certs []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool
}
