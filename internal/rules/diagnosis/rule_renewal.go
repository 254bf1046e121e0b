package diagnosis

import "github.com/consul-init/consul-init/internal/rules/finding"

// overdueRenewal checks the certificate that an auto_encrypt client has in memory. It lasts only days,
// so its end is no news. Consul renews it when 60% to 90% of its life have passed.
func overdueRenewal(v view) []Conclusion {
	if v.Trials == nil || v.Trials.Certificate == nil {
		return nil
	}
	cert := v.Trials.Certificate
	life := cert.NotAfter.Sub(cert.NotBefore)
	if cert.NotAfter.Sub(v.Trials.At) > life/20 {
		return nil
	}

	const hint = `Without it the agent opens no new connection to a server. Read the lines with "auto_config" ` +
		"or \"cert\" in its log. Its token needs node:write, and the servers' Connect CA must work."
	f := finding.Fail(finding.TLSExpiry, hint,
		"the certificate that the servers gave %s lasts until %s, and should have been renewed", v.self.name(), Date(cert.NotAfter))
	return conclude(f.About(v.self.name()))
}
