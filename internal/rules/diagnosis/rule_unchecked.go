package diagnosis

import "github.com/consul-init/consul-init/internal/rules/finding"

// notChecked says what could not be asked.
func notChecked(v view) (conclusions []Conclusion) {
	skip := func(about, format string, args ...any) {
		conclusions = append(conclusions, Conclusion{Finding: finding.Unchecked(format, args...).About(about)})
	}
	for _, a := range v.Agents {
		switch {
		case a.Reach == Hangs:
			skip(a.name(), "%s: it takes connections on port %d, and gives no answer in time", a.label(), a.Addr.Port())
		case a.Reach == Garbled:
			skip(a.name(), "%s: what answers on port %d does not speak Consul's gossip", a.label(), a.Addr.Port())
		case a.Reach == Unreachable && a.Alive && len(a.Route.From) == 0:
			skip(a.name(), "%s: gossip still lists it as alive, but it cannot be reached from here", a.label())
		case a.Reach == Answers && a.Server && a.Raft == nil && a.TLS.Refused != nil && v.config.AutoTLS():
			if v.Stage == Running {
				skip(a.name(), "raft on %s: it wants a certificate, which this agent has only in memory. Run doctor beside a server", a.name())
			}
		case a.Reach == Answers && a.Server && a.Raft == nil:
			skip(a.name(), "raft on %s, at %v: %v", a.name(), a.RaftAddr, a.NoRaft)
		case a.NoKV != nil:
			skip(a.name(), "whether the KV data of %s is the others': %v", a.name(), a.NoKV)
		case v.isSelf(a) && len(a.KV) > 0 && a.KV[0].Partial:
			skip("", "whether the servers agree on the keys that the token may not read")
		}
	}
	if v.Unasked > 0 {
		skip("", "%d more addresses: at most %d are asked", v.Unasked, len(v.Agents))
	}
	if v.Stage != Running {
		return conclusions
	}
	if v.Local.NoAPI != nil && v.leader.IsValid() && v.self.Raft == nil {
		skip("", "a read through this agent: %v. Set CONSUL_HTTP_ADDR, and for HTTPS CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY", v.Local.NoAPI)
	}
	if v.Votes == nil && v.leader.IsValid() && len(v.sides) < 2 {
		skip("", "which servers vote: %s", v.NoVotes)
	}
	if v.config.ACLsEnabled() && v.leader.IsValid() && len(v.Catalog) == 0 {
		skip("", "the servers' names in the catalog: set CONSUL_HTTP_TOKEN to one with node:read and service:read")
	}
	return conclusions
}
