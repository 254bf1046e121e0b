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
	// self is the local agent, and config its configuration.
	self   ObservedAgent
	config *agentconfig.Config
	// datacenter is the one that most agents are in. Before a start, it is the local agent's.
	datacenter string
	// configuredServers are the servers of that datacenter whose settings are known, whether they run or not.
	configuredServers []ObservedAgent
	// servers are the servers of that datacenter that run, or that wait and tell their log, sorted by name.
	servers []ObservedAgent
	// sides are the servers that hold data, grouped by the raft cluster that they belong to. A cluster that
	// is not split has one side. The side to keep is first, or else the longest log. Each has its newest log first.
	sides [][]ObservedAgent
	// leader is that of the first side. It is invalid if there is none.
	leader netip.AddrPort
	// expect is the most common bootstrap_expect.
	expect int
}

func newView(c Cluster) view {
	self := c.Agents[0]
	v := view{Cluster: c, self: self, config: self.Settings.Config}

	// Each of these fields is derived from those before it.
	v.datacenter = v.findDatacenter()
	v.configuredServers = where(c.Agents, v.isConfiguredServer)
	v.servers = where(c.Agents, v.isRunningServer)
	slices.SortStableFunc(v.servers, byName)
	v.sides = v.keptFirst(v.sortIntoClusters(where(v.servers, ObservedAgent.hasData)))
	v.leader = v.findLeader()
	v.expect = v.findExpect()
	return v
}

func (v view) isBeforeStart() bool { return v.Stage&beforeStart != 0 }

func (v view) findDatacenter() string {
	if v.isBeforeStart() {
		return v.self.Datacenter
	}
	known := where(v.Agents, func(a ObservedAgent) bool { return a.hasKnownSettings() || a.waits() })
	known = without(known, func(a ObservedAgent) bool { return a.Datacenter == "" })
	return v.commonValue(known, func(a ObservedAgent) string { return a.Datacenter })
}

func (v view) isConfiguredServer(a ObservedAgent) bool {
	if !a.Server || !a.hasKnownSettings() {
		return false
	}
	return a.Datacenter == v.datacenter || v.Stage == Files
}

func (v view) isRunningServer(a ObservedAgent) bool {
	if !a.Server || a.Datacenter != v.datacenter {
		return false
	}
	switch a.Reach {
	case Answers, NotAsked:
		return true
	case OtherKey:
		return false
	}
	return a.hasRaftStatus() // it waits, or answers on its RPC port alone
}

// findLeader believes the servers, and the local agent's HTTP API only if no server gave its raft status.
func (v view) findLeader() netip.AddrPort {
	switch {
	case len(v.sides) > 0:
		return v.leaderOf(v.sides[0])
	case slices.ContainsFunc(v.servers, ObservedAgent.isEmpty):
		return netip.AddrPort{}
	}
	return v.Local.Leader
}

// findExpect returns the most common bootstrap_expect. In a tie, the one that equals the number of servers wins.
func (v view) findExpect() int {
	expecting := where(v.configuredServers, func(a ObservedAgent) bool { return a.Expect > 0 })
	isMet := func(a ObservedAgent) bool { return a.Expect == len(v.configuredServers) }
	metFirst := slices.Concat(where(expecting, isMet), without(expecting, isMet))

	common := v.commonValue(metFirst, func(a ObservedAgent) string { return strconv.Itoa(a.Expect) })
	expect, _ := strconv.Atoi(common) // zero if no server has the setting
	return expect
}

// commonValue returns the value that most of the agents have. In deployment files,
// only the servers count if there are any, and each counts as often as it is run.
func (v view) commonValue(agents []ObservedAgent, value func(ObservedAgent) string) string {
	const maxCopies = 100

	servers := where(agents, ObservedAgent.isServer)
	if v.Stage == Files && len(servers) > 0 {
		agents = servers
	}

	var values []string
	for _, a := range agents {
		copies := min(max(a.Copies, 1), maxCopies)
		values = append(values, slices.Repeat([]string{value(a)}, copies)...)
	}
	return mostCommon(values)
}

func (v view) domain() string { return strings.TrimSuffix(v.config.Domain.V, ".") }

func (v view) isSelf(a ObservedAgent) bool { return a.Addr == v.self.Addr && v.Stage != Files }

// findServer returns the server that was asked at a raft address.
func (v view) findServer(raftAddr netip.AddrPort) (ObservedAgent, bool) {
	for _, a := range v.Agents {
		if a.Server && a.RaftAddr == raftAddr {
			return a, true
		}
	}
	return ObservedAgent{}, false
}

// serverAt is findServer for callers that can do with an agent of which only the address is known.
func (v view) serverAt(raftAddr netip.AddrPort) ObservedAgent {
	if server, found := v.findServer(raftAddr); found {
		return server
	}
	return ObservedAgent{Member: Member{Addr: raftAddr, RaftAddr: raftAddr}}
}

// withUnknownRaft returns the agents that may be running servers, and whose raft state
// is not known.
func (v view) withUnknownRaft() []ObservedAgent {
	return where(v.Agents, func(a ObservedAgent) bool {
		switch {
		case a.hasRaftStatus(), a.Reach == Planned, a.Reach == Stopped:
			return false
		case a.Reach == Answers:
			return a.Server && a.Datacenter == v.datacenter
		case a.Reach == Unreachable:
			// Gossip may reach a server that a firewall hides from this host alone.
			return a.Alive
		}
		return true
	})
}

// isComplete is true if the cluster works, and lacks no server that it expects.
func (v view) isComplete() bool {
	wanted := max(v.expect, len(v.peers()))
	return v.leader.IsValid() && len(v.servers) >= wanted && v.self.Datacenter == v.datacenter
}

func (v view) hasUnknownRaft(a ObservedAgent) bool {
	return slices.ContainsFunc(v.withUnknownRaft(), func(other ObservedAgent) bool { return other.Addr == a.Addr })
}

// surelyLeaderless is true if there is no leader, and every server that may run has given its raft status.
// No recovery is advised with less.
func (v view) surelyLeaderless() bool {
	return !v.leader.IsValid() && len(v.withUnknownRaft()) == 0 && v.Unasked == 0
}
