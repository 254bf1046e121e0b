package checks

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// tlsFiles judges the agent's own CA, certificate and key.
func tlsFiles(l agent.Local) (findings []finding.Finding) {
	if l.Config.Incomplete() {
		return one(configUnread())
	}
	for _, credentials := range l.TLS {
		found := slices.Concat(fileFaults(l, credentials), lacking(l, credentials), expiries(l, credentials))
		for _, f := range found {
			// The protocols mostly share their files and settings.
			if !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	if len(l.TLS) > 0 && finding.FirstFailure(findings) == nil {
		findings = append(findings, unfitForPeers(l, l.TLS[0])...)
	}
	return finding.OrElse(findings, tlsSummary(l))
}

func tlsSummary(l agent.Local) finding.Finding {
	for _, credentials := range l.TLS {
		if chain := credentials.Chain; len(chain) > 0 {
			return finding.OK("%s is valid until %s", credentials.CertFile.V, diagnosis.Date(chain[0].NotAfter)).From(credentials.CertFile.Source)
		}
	}
	switch {
	case l.Config.AutoTLS():
		return finding.OK("the servers will issue this agent's certificate")
	case l.Config.UsesTLS():
		return finding.OK("this agent shows no certificate of its own")
	}
	return finding.OK("TLS is off")
}

func fileFaults(l agent.Local, credentials agent.Credentials) (findings []finding.Finding) {
	for _, fault := range credentials.Faults {
		findings = append(findings, fileFault(l, fault).From(fault.Source))
	}
	if slices.ContainsFunc(credentials.CAs, func(ca *x509.Certificate) bool { return ca.SerialNumber.Sign() < 0 }) {
		ca := cmp.Or(credentials.CAFile, credentials.CAPath)
		findings = append(findings, finding.Warn(finding.TLSFile, "Issue the CA anew before an upgrade of Consul.",
			"a CA in %s has a negative serial number, which only a Consul built before Go 1.23 takes", ca.V).From(ca.Source))
	}
	return findings
}

func fileFault(l agent.Local, fault agent.FileFault) finding.Finding {
	const code = finding.TLSFile
	path := secret.ShowPath(fault.Path)
	if strings.Contains(fault.Path, "-----BEGIN") {
		return finding.Fail(code, "Put the PEM text in a file, and give its path.", "%s holds PEM text, not a path", fault.Key)
	}
	what := fault.Key + " " + path
	_, notItsKey := errors.AsType[*agent.NotItsKeyError](fault.Err)
	switch unknown := machine.AsUnknown(fault.Err); {
	case unknown != nil:
		return finding.Skip("could not check: %s %s", what, unknown.Why)
	case fault.NoDirectory && l.Request.StartsLater:
		return finding.Warn(code, "That is fine if only the agent's own container mounts it.", "%s does not exist here, nor does its directory", what)
	case errors.Is(fault.Err, fs.ErrNotExist):
		return finding.Fail(code, "Create or mount it, or correct the path.", "%s does not exist", what)
	case fault.Closed != nil:
		return finding.Fail(code, "Let that user read it: chown or chmod it; in Kubernetes, set fsGroup or the volume's defaultMode.",
			"%s cannot be read by the agent, as uid %d: %s", what, l.UID, ownership(*fault.Closed))
	case notItsKey:
		return finding.Fail(code, "Give the unencrypted PEM key that the certificate was issued for. After a renewal, replace both files.", "%s: %v", what, fault.Err)
	case fault.Key == "ca_path":
		return finding.Fail(code, "Consul reads every file below ca_path, and every symlink as a file. Keep only PEM certificates there, or use ca_file.", "%s: %v", what, fault.Err)
	}
	return finding.Fail(code, "Give a file in PEM form, which has a line -----BEGIN CERTIFICATE-----.", "%s: %v", what, fault.Err)
}

// lacking finds a setting that needs another. HCP supplies those that are missing.
func lacking(l agent.Local, p agent.Credentials) (findings []finding.Finding) {
	c := l.Config
	if c.Cloud.V != "" || c.Cloud.Unknown {
		return nil
	}
	// A fault that all protocols have is one fault.
	where := ""
	if slices.ContainsFunc(l.TLS, func(o agent.Credentials) bool {
		return o.HasCA() != p.HasCA() || o.HasCertificate() != p.HasCertificate()
	}) {
		where = " for tls." + p.Name
	}
	if verify := cmp.Or(on(p.VerifyIncoming), on(p.VerifyOutgoing)); verify.V && !p.HasCA() {
		name := "verify_outgoing"
		if p.VerifyIncoming.V {
			name = "verify_incoming"
		} else if c.RPC().VerifyServerHostname.V {
			name = "verify_server_hostname"
		}
		findings = append(findings, finding.Fail(finding.TLSFile, "Set ca_file to the cluster's CA.",
			"%s is on, but there is no ca_file or ca_path%s", name, where).From(verify.Source))
	}
	missing := "cert_file and key_file"
	if p.CertFile.V != "" {
		missing = "key_file"
	} else if p.KeyFile.V != "" {
		missing = "cert_file"
	}
	switch half := cmp.Or(p.CertFile.V, p.KeyFile.V) != ""; {
	case p.HasCertificate(), c.AutoTLS() && !half:
	case p.VerifyIncoming.V && !c.AutoTLS():
		findings = append(findings, finding.Fail(finding.TLSFile, "Set "+missing+". A client can get them from auto_encrypt instead.",
			"verify_incoming is on, but there is no %s%s", missing, where).From(p.VerifyIncoming.Source))
	case half && c.RPC().VerifyIncoming.V && !c.RPC().HasCertificate() && !c.AutoTLS(): // RPC's failure has said so
	case half:
		findings = append(findings, finding.Warn(finding.TLSFile, "Set "+missing+".",
			"there is no %s%s, so Consul ignores the other half of the pair", missing, where).From(cmp.Or(p.CertFile.Source, p.KeyFile.Source)))
	case p.Name == "https" && c.HTTPS.Port.V > 0:
		findings = append(findings, finding.Warn(finding.TLSFile, "Set "+missing+", or turn the port off.",
			"ports.https is on, but there is no %s, so every handshake there will fail", missing).From(c.HTTPS.Port.Source))
	}
	return findings
}

func on(setting agentconfig.Value[bool]) agentconfig.Value[bool] {
	if setting.V {
		return setting
	}
	return agentconfig.Value[bool]{}
}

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
