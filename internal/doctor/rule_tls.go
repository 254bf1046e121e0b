package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/finding"
)

func certificates(v view) []verdict {
	const notice = 14 * 24 * time.Hour
	shaken := where(v.servers, func(a Agent) bool { return len(a.TLS.Chain) > 0 })
	var expired, expiring, untrusted []Agent
	for _, a := range shaken {
		switch cert := a.TLS.Chain[0]; {
		case v.Now.After(cert.NotAfter) || v.Now.Before(cert.NotBefore):
			expired = append(expired, a)
		case a.TLS.Untrusted != nil:
			untrusted = append(untrusted, a)
		case v.Now.Add(notice).After(cert.NotAfter):
			expiring = append(expiring, a)
		}
	}
	var verdicts []verdict
	if len(expired) > 0 {
		verdicts = found(finding.Fail(finding.TLSExpiry, "Agents open no new connection to such a server. If the dates look right, check the clocks.",
			"%s", list(each(expired, v.validity))).About(subject(expired)), v.renew(expired)...)
	}
	if len(untrusted) > 0 {
		verdicts = append(verdicts, found(finding.Fail(finding.TLSRejected, "Every agent needs the same CA, and a server's certificate must name "+v.serverName()+".",
			"%s refuses the certificate of %s: %v", v.self.name(), labels(untrusted), untrusted[0].TLS.Untrusted).About(subject(untrusted)), v.renew(untrusted)...)...)
	}
	// An agent with no certificate file gets one in memory, which doctor cannot show.
	if refusing := where(shaken, func(a Agent) bool { return a.TLS.Refused != nil }); len(refusing) > 0 && len(verdicts) == 0 && v.Local.CertFile != "" {
		verdicts = found(finding.Fail(finding.TLSRejected, "Give this agent a valid certificate from the CA that the servers have, and restart it.",
			"%s %s the certificate of %s: %v", names(refusing), agree(len(refusing), "refuses", "refuse"), v.self.name(), refusing[0].TLS.Refused).
			About(v.self.name()).From(v.Local.CertFile))
	}
	if len(expiring) > 0 {
		verdicts = append(verdicts, found(finding.Warn(finding.TLSExpiry, "Renew before then.", "%s", list(each(expiring, v.validity))).About(subject(expiring)), v.renew(expiring)...)...)
	}
	return verdicts
}

func (v view) validity(a Agent) string {
	cert := a.TLS.Chain[0]
	verb, when := "expires on", cert.NotAfter
	switch {
	case v.Now.Before(cert.NotBefore):
		verb, when = "is not valid before", cert.NotBefore
	case v.Now.After(cert.NotAfter):
		verb = "expired on"
	}
	return fmt.Sprintf("the certificate of %s %s %s", a.name(), verb, when.UTC().Format("2006-01-02 15:04 MST"))
}

func (v view) serverName() string { return "server." + shown(v.datacenter) + "." + v.Local.Domain }

func (v view) renew(servers []Agent) []Step {
	certFile, keyFile := "its cert_file", "its key_file"
	if v.self.isServer() {
		certFile, keyFile = cmp.Or(v.Local.CertFile, certFile), cmp.Or(v.Local.KeyFile, keyFile)
	}
	create := []string{"consul", "tls", "cert", "create", "-server", "-dc=" + shown(v.datacenter), "-domain=" + v.Local.Domain}
	return []Step{
		{Text: "Issue a certificate for " + v.serverName() + " to each of them. With Consul's own CA, run this where the CA's key is:",
			Commands: slices.Repeat([]string{finding.ShellWords(create...)}, len(servers))},
		on(servers, fmt.Sprintf("install the certificate as %s, and its key as %s.", certFile, keyFile)),
		on(servers, "restart the agents, one at a time."),
	}
}
