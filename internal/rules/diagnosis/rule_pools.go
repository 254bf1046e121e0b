package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// separatePools finds servers of one cluster, or with no data, that do not know each other.
func separatePools(v view) []Conclusion {
	gossiping := where(v.servers, func(a ObservedAgent) bool { return a.Reach == Answers })
	pools := connectedGroups(gossiping, ObservedAgent.knows)
	if len(pools) < 2 {
		return nil
	}

	described := each(pools, func(pool []ObservedAgent) string {
		return names(pool) + byCount(len(pool), " knows no other server", " know only each other")
	})
	f := finding.Fail(finding.ClusterSplit,
		"Consul stops retrying after its first join, even if that reached only itself.",
		"the servers are in %d groups: %s", len(pools), strings.Join(described, "; "))
	if unknown := v.withUnknownRaft(); len(unknown) > 0 {
		f.Hint = "Do not join them yet: " + names(unknown) +
			" could not be asked, so more than one group may hold data."
		cutOff := where(unknown, ObservedAgent.isUnreachable)
		if len(cutOff) == 0 {
			return conclude(f, confirm(30))
		}
		f.Message += fmt.Sprintf("; %s cannot reach %s, which gossip lists as alive", v.self.name(), labels(cutOff))
		return conclude(f, mendNetwork.on(cutOff...), confirm(30))
	}
	return conclude(f, v.joinPools(pools))
}

func (v view) joinPools(pools [][]ObservedAgent) []action {
	joiner := v.self
	if v.config.ACLsEnabled() && !v.Local.Leader.IsValid() {
		// `consul join` needs a token, which only a cluster with a leader can check.
		leader, found := v.findServer(v.leader)
		if !found {
			return do(Restart, "restart the agent, which then joins all that its join entries give.").on(v.self)
		}
		joiner = leader
	}

	// Pools with data come first, so that empty servers do not found a cluster in between.
	hasData := func(pool []ObservedAgent) bool { return slices.ContainsFunc(pool, ObservedAgent.hasData) }
	isJoiner := func(a ObservedAgent) bool { return a.Addr == joiner.Addr }
	join := []string{"join"}
	for _, pool := range slices.Concat(where(pools, hasData), without(pools, hasData)) {
		if !slices.ContainsFunc(pool, isJoiner) {
			join = append(join, pool[0].Addr.String())
		}
	}
	return do(Join, "join the others.", consul(join...)).withToken().on(joiner)
}
