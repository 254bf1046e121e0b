package diagnosis

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// takenForFailed finds servers that run, while the local agent's gossip still has them as failed. That outlasts a partition,
// since raft heals sooner than gossip does. Requests through this agent fail whenever such a server leads.
func takenForFailed(v view) []Conclusion {
	missed := where(v.servers, func(a ObservedAgent) bool {
		isFailed := func(m Member) bool { return m.Addr == a.Addr && m.ID == a.ID && !m.Alive }
		followsLeader := v.leader.IsValid() && a.leader() == v.leader
		return a.Reach == Answers && followsLeader && slices.ContainsFunc(v.self.Servers, isFailed)
	})
	if len(missed) == 0 {
		return nil
	}

	f := finding.Warn(finding.Unreachable,
		"It can pass no request to a leader that it takes for failed. After a partition, gossip needs up to a minute to heal.",
		"%s takes %s for failed, although %s", v.self.name(), labels(missed), byCount(len(missed), "it answers", "they answer"))
	join := consul("join", missed[0].Addr.String())
	return conclude(f.About(subject(missed)), confirm(30), do(Join, "join the others again.", join).withToken().on(v.self))
}
