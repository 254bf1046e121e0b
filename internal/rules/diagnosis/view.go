package diagnosis

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

// view is a Cluster with the groupings that several rules need.
type view struct {
	Cluster
	self   ObservedAgent
	config *agentconfig.Config
	// stated are the servers of the datacenter whose settings are known.
	stated []ObservedAgent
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
	placed := where(c.Agents, func(a ObservedAgent) bool { return a.isStated() && a.Datacenter != "" })
	if v.datacenter = v.usual(placed, func(a ObservedAgent) string { return a.Datacenter }); c.Stage&starting != 0 {
		v.datacenter = v.self.Datacenter
	}
	v.stated = where(c.Agents, func(a ObservedAgent) bool {
		return a.Server && a.isStated() && (a.Datacenter == v.datacenter || c.Stage == Files)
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
	expecting := where(v.stated, func(a ObservedAgent) bool { return a.Expect > 0 })
	met := func(a ObservedAgent) bool { return a.Expect == len(v.stated) }
	v.expect, _ = strconv.Atoi(v.usual(append(where(expecting, met), without(expecting, met)...), func(a ObservedAgent) string { return strconv.Itoa(a.Expect) }))
	return v
}

// usual returns the value that most of the agents have. In files, the servers decide.
func (v view) usual(agents []ObservedAgent, value func(ObservedAgent) string) string {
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

func byName(a, b ObservedAgent) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), a.Addr.Compare(b.Addr))
}

func (v view) isSelf(a ObservedAgent) bool { return a.Addr == v.self.Addr && v.Stage != Files }

// peers is the raft configuration as the leader has it, or else the newest log.
func (v view) peers() []netip.AddrPort {
	if len(v.sides) == 0 {
		return v.Local.Peers
	}
	if leader, found := v.at(v.leader); found && leader.hasData() {
		return leader.Raft.Peers
	}
	return v.sides[0][0].Raft.Peers
}

// at returns the agent that was asked at a raft address.
func (v view) at(raftAddr netip.AddrPort) (ObservedAgent, bool) {
	i := slices.IndexFunc(v.Agents, func(a ObservedAgent) bool { return a.Server && a.RaftAddr == raftAddr })
	if i < 0 {
		return ObservedAgent{Member: Member{Addr: raftAddr, RaftAddr: raftAddr}}, false
	}
	return v.Agents[i], true
}

// votes reports whether raft gives an address a vote. Where that could not be
// read, every peer but a read replica is taken to have one.
func (v view) votes(raftAddr netip.AddrPort) bool {
	for _, server := range v.Votes {
		if server.Address == raftAddr.String() {
			return server.Voter
		}
	}
	agent, _ := v.at(raftAddr)
	return v.Votes == nil && !agent.Replica && slices.Contains(v.peers(), raftAddr)
}

func (v view) voters() []netip.AddrPort { return where(v.peers(), v.votes) }

// unknown returns the agents that may be running servers, and whose raft state
// is not known.
func (v view) unknown() []ObservedAgent {
	return where(v.Agents, func(a ObservedAgent) bool {
		ours := a.Reach != Answers || a.Server && a.Datacenter == v.datacenter
		// Gossip may reach a server that a firewall hides from this host alone.
		return ours && a.Reach != Planned && a.Raft == nil && (!a.isDown() || a.Reach == Unreachable && a.Alive)
	})
}

// CurrentVotes drops a raft configuration that is not the one that the servers report.
func (c Cluster) CurrentVotes() ([]consulapi.RaftServer, string) {
	peers := each(newView(c).peers(), netip.AddrPort.String)
	listed := each(c.Votes, func(s consulapi.RaftServer) string { return s.Address })
	slices.Sort(peers)
	if slices.Sort(listed); c.Votes != nil && (len(peers) == 0 || !slices.Equal(peers, listed)) {
		return nil, "this agent's list of them is not the leader's"
	}
	return c.Votes, c.NoVotes
}

// complete is true if the cluster works, and lacks no server that it expects.
func (v view) complete() bool {
	return v.leader.IsValid() && len(v.servers) >= max(v.expect, len(v.peers())) && v.self.Datacenter == v.datacenter
}

func quorum(voters int) int { return voters/2 + 1 }

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func without[T any](all []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), drop)
}

func each[T, U any](all []T, get func(T) U) []U {
	got := make([]U, len(all))
	for i, item := range all {
		got[i] = get(item)
	}
	return got
}

// mostCommon returns the earliest in a tie.
func mostCommon[T comparable](values []T) (best T) {
	counts := map[T]int{}
	for _, value := range values {
		counts[value]++
	}
	for _, value := range values {
		if counts[value] > counts[best] {
			best = value
		}
	}
	return best
}

// groups joins agents that are linked, directly or through others. Each group
// starts with its earliest agent.
func groups(agents []ObservedAgent, linked func(a, b ObservedAgent) bool) (all [][]ObservedAgent) {
	for rest := slices.Clone(agents); len(rest) > 0; {
		group := []ObservedAgent{rest[0]}
		rest = rest[1:]
		for i := 0; i < len(group); i++ {
			joins := func(other ObservedAgent) bool { return linked(group[i], other) || linked(other, group[i]) }
			group = append(group, where(rest, joins)...)
			rest = slices.DeleteFunc(rest, joins)
		}
		all = append(all, group)
	}
	return all
}
