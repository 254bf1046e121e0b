package checks

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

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
