package diagnosis

import (
	"cmp"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// notChecked says what could not be asked.
func notChecked(v view) []Conclusion {
	var conclusions []Conclusion
	for _, a := range v.Agents {
		conclusions = append(conclusions, v.uncheckedOnAgent(a)...)
	}
	for _, entry := range v.JoinEntries {
		if entry.Unanswered && v.Stage == Running {
			conclusions = append(conclusions, unchecked("", "the join entry %s: %s", entry.Entry, entry.Err)...)
		}
	}
	if v.Unasked > 0 {
		conclusions = append(conclusions,
			unchecked("", "%d more addresses: only %d were asked", v.Unasked, len(v.Agents))...)
	}
	if v.Stage == Running && v.leader.IsValid() {
		conclusions = append(conclusions, v.uncheckedThroughAPI()...)
	}
	return conclusions
}

func unchecked(about, format string, args ...any) []Conclusion {
	return conclude(finding.Unchecked(format, args...).About(about))
}

func (v view) uncheckedOnAgent(a ObservedAgent) []Conclusion {
	lacksRaftStatus := a.Reach == Answers && a.Server && a.Raft == nil
	switch {
	case a.Reach == Hangs:
		return unchecked(a.name(), "%s: it takes connections on port %d, and gives no answer in time",
			a.label(), a.Addr.Port())
	case a.Reach == Garbled:
		return unchecked(a.name(), "%s: what answers on port %d does not speak Consul's gossip",
			a.label(), a.Addr.Port())
	case a.Reach == Unreachable && a.Alive && len(a.Route.From) == 0:
		return unchecked(a.name(), "%s: gossip still lists it as alive, but it cannot be reached from here", a.label())
	case lacksRaftStatus && a.TLS.Refused != nil && v.config.AutoTLS():
		if v.Stage != Running {
			return nil // the agent gets its certificate only once it starts
		}
		return unchecked(a.name(),
			"raft on %s: it wants a certificate, which this agent has only in memory. Run doctor beside a server",
			a.name())
	case lacksRaftStatus:
		return unchecked(a.name(), "raft on %s, at %v: %v", a.name(), a.RaftAddr, a.RaftErr)
	case a.KVErr != nil:
		return unchecked(a.name(), "whether the KV data of %s is the others': %v", a.name(), a.KVErr)
	case v.isSelf(a) && len(a.KV) > 0 && a.KV[0].Partial:
		return unchecked("", "whether the servers agree on the keys that the token may not read")
	}
	return nil
}

// uncheckedThroughAPI says what the local agent's HTTP API did not tell about a cluster with a leader.
func (v view) uncheckedThroughAPI() []Conclusion {
	var conclusions []Conclusion
	if v.Local.APIErr != nil && v.self.Raft == nil {
		const what = "a read through this agent: %v. " +
			"Set CONSUL_HTTP_ADDR, and for HTTPS CONSUL_CACERT, CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY"
		conclusions = append(conclusions, unchecked("", what, v.Local.APIErr)...)
	}
	if v.RaftConfig == nil && len(v.sides) < 2 {
		conclusions = append(conclusions, unchecked("", "which servers vote: %s", v.RaftConfigProblem)...)
	}
	if v.config.ACLsEnabled() && len(v.Catalog) == 0 {
		problem := cmp.Or(v.CatalogProblem, "the agent's HTTP API cannot be used")
		conclusions = append(conclusions, unchecked("", "the servers' names in the catalog: %s", problem)...)
	}
	return conclusions
}
