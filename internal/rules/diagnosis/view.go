package diagnosis

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
)

// view is a Cluster with the groupings that several rules need.
type view struct {
	Cluster
	self   ObservedAgent
	config *agentconfig.Config
	// stated are the servers of the datacenter whose settings are known.
	configuredServers []ObservedAgent
	// datacenter is the one that most of the agents that answer are in.
	datacenter string
	// servers are those of that datacenter that answer on either port.
	servers []ObservedAgent
	// sides are the servers that hold data, grouped by the cluster that they
	// belong to. The side with the longest log is first, and in each the newest log.
	sides [][]ObservedAgent
	// leader is that of the first side. It is invalid if there is none.
	leader netip.AddrPort
	// expect is the most common bootstrap_expect.
	expect int
}

func newView(c Cluster) view {
	v := view{Cluster: c, self: c.Agents[0], config: c.Agents[0].Settings.Config}
	placed := where(c.Agents, func(a ObservedAgent) bool { return a.hasKnownSettings() && a.Datacenter != "" })
	if v.datacenter = v.commonValue(placed, func(a ObservedAgent) string { return a.Datacenter }); c.Stage&beforeStart != 0 {
		v.datacenter = v.self.Datacenter
	}
	v.configuredServers = where(c.Agents, func(a ObservedAgent) bool {
		return a.Server && a.hasKnownSettings() && (a.Datacenter == v.datacenter || c.Stage == Files)
	})
	v.servers = where(c.Agents, func(a ObservedAgent) bool {
		return a.Server && a.Datacenter == v.datacenter && (a.Reach == Answers || a.Reach == NotAsked || a.Raft != nil && a.Reach != OtherKey)
	})
	slices.SortStableFunc(v.servers, byName)

	if v.sides = v.sortIntoClusters(where(v.servers, ObservedAgent.hasData)); len(v.sides) > 0 {
		v.leader = v.leaderOf(v.sides[0])
	} else if !slices.ContainsFunc(v.servers, ObservedAgent.isEmpty) {
		v.leader = c.Local.Leader
	}

	// In a tie, the value that these servers can meet wins.
	expecting := where(v.configuredServers, func(a ObservedAgent) bool { return a.Expect > 0 })
	met := func(a ObservedAgent) bool { return a.Expect == len(v.configuredServers) }
	v.expect, _ = strconv.Atoi(v.commonValue(append(where(expecting, met), without(expecting, met)...), func(a ObservedAgent) string { return strconv.Itoa(a.Expect) }))
	return v
}

// commonValue returns the value that most of the agents have. In files, the servers decide.
func (v view) commonValue(agents []ObservedAgent, value func(ObservedAgent) string) string {
	if servers := where(agents, func(a ObservedAgent) bool { return a.Server }); v.Stage == Files && len(servers) > 0 {
		agents = servers
	}
	var values []string
	for _, a := range agents {
		values = append(values, slices.Repeat([]string{value(a)}, min(max(a.Copies, 1), 100))...)
	}
	return mostCommon(values)
}

func (v view) domain() string { return strings.TrimSuffix(v.config.Domain.V, ".") }

func (v view) isSelf(a ObservedAgent) bool { return a.Addr == v.self.Addr && v.Stage != Files }

// serverAt returns the agent that was asked at a raft address.
func (v view) serverAt(raftAddr netip.AddrPort) (ObservedAgent, bool) {
	i := slices.IndexFunc(v.Agents, func(a ObservedAgent) bool { return a.Server && a.RaftAddr == raftAddr })
	if i < 0 {
		return ObservedAgent{Member: Member{Addr: raftAddr, RaftAddr: raftAddr}}, false
	}
	return v.Agents[i], true
}

// withUnknownRaft returns the agents that may be running servers, and whose raft state
// is not known.
func (v view) withUnknownRaft() []ObservedAgent {
	return where(v.Agents, func(a ObservedAgent) bool {
		ours := a.Reach != Answers || a.Server && a.Datacenter == v.datacenter
		// Gossip may reach a server that a firewall hides from this host alone.
		return ours && a.Reach != Planned && a.Raft == nil && (!a.isDown() || a.Reach == Unreachable && a.Alive)
	})
}

// isComplete is true if the cluster works, and lacks no server that it expects.
func (v view) isComplete() bool {
	return v.leader.IsValid() && len(v.servers) >= max(v.expect, len(v.peers())) && v.self.Datacenter == v.datacenter
}

func (v view) hasUnknownRaft(a ObservedAgent) bool {
	return slices.ContainsFunc(v.withUnknownRaft(), func(other ObservedAgent) bool { return other.Addr == a.Addr })
}

// surelyLeaderless needs an answer from every server that runs. No recovery is advised without it.
func (v view) surelyLeaderless() bool {
	return !v.leader.IsValid() && len(v.withUnknownRaft()) == 0 && v.Unasked == 0
}
