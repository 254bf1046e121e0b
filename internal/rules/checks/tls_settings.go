package checks

import (
	"cmp"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// missingTLSSettings finds a setting of one protocol that needs another, which is not set.
func missingTLSSettings(l agent.Local, protocol agent.Credentials) []finding.Finding {
	if l.Config.Cloud.V != "" || l.Config.Cloud.Unknown {
		return nil // HCP supplies what is missing
	}
	return append(missingCA(l, protocol), missingCertificate(l, protocol)...)
}

func missingCA(l agent.Local, protocol agent.Credentials) []finding.Finding {
	var setting, source string
	switch {
	case protocol.HasCA():
		return nil
	case protocol.VerifyIncoming.V:
		setting, source = "verify_incoming", protocol.VerifyIncoming.Source
	case !protocol.VerifyOutgoing.V:
		return nil
	case l.Config.RPC().VerifyServerHostname.V: // it turns verify_outgoing on
		setting, source = "verify_server_hostname", protocol.VerifyOutgoing.Source
	default:
		setting, source = "verify_outgoing", protocol.VerifyOutgoing.Source
	}
	return one(finding.Fail(finding.TLSFile, "Set ca_file to the cluster's CA.",
		"%s is on, but there is no ca_file or ca_path%s", setting, protocolSuffix(l, protocol)).From(source))
}

func missingCertificate(l agent.Local, protocol agent.Credentials) []finding.Finding {
	c := l.Config
	missing := missingOfPair(protocol)
	suffix := protocolSuffix(l, protocol)
	hasHalfOfPair := protocol.CertFile.V != "" || protocol.KeyFile.V != ""
	rpcFails := c.RPC().VerifyIncoming.V && !c.RPC().HasCertificate() && !c.AutoTLS()

	switch {
	case protocol.HasCertificate():
		return nil
	case c.AutoTLS() && !hasHalfOfPair:
		return nil // the servers will issue one
	case protocol.VerifyIncoming.V && !c.AutoTLS():
		return one(finding.Fail(finding.TLSFile, "Set "+missing+". A client can get them from auto_encrypt instead.",
			"verify_incoming is on, but there is no %s%s", missing, suffix).From(protocol.VerifyIncoming.Source))
	case hasHalfOfPair && rpcFails:
		return nil // the failure for RPC already names what is missing
	case hasHalfOfPair:
		source := cmp.Or(protocol.CertFile.Source, protocol.KeyFile.Source)
		return one(finding.Warn(finding.TLSFile, "Set "+missing+".",
			"there is no %s%s, so Consul ignores the other half of the pair", missing, suffix).From(source))
	case protocol.Name == "https" && c.HTTPS.Port.V > 0:
		return one(finding.Warn(finding.TLSFile, "Set "+missing+", or turn the port off.",
			"ports.https is on, but there is no %s, so every handshake there will fail", missing).From(c.HTTPS.Port.Source))
	}
	return nil
}

// missingOfPair names what a protocol without a certificate lacks.
func missingOfPair(protocol agent.Credentials) string {
	switch {
	case protocol.CertFile.V != "":
		return "key_file"
	case protocol.KeyFile.V != "":
		return "cert_file"
	}
	return "cert_file and key_file"
}

// protocolSuffix names the protocol in a message. It is empty if all protocols are
// set up alike, so that their findings are equal, and only one is reported.
func protocolSuffix(l agent.Local, protocol agent.Credentials) string {
	for _, other := range l.TLS {
		if other.HasCA() != protocol.HasCA() || other.HasCertificate() != protocol.HasCertificate() {
			return " for tls." + protocol.Name
		}
	}
	return ""
}
