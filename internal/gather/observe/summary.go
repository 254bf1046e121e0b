package observe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// mostListedServers bounds what is kept of one peer's list.
const mostListedServers = 4 * mostAgents

// listSummary is what is kept of a member list.
type listSummary struct {
	// self is the entry of the agent that gave the list. It is zero if the
	// address that was asked is no member's own, such as a load balancer's.
	self diagnosis.Member
	// servers are those that have not left, by name.
	servers []diagnosis.Member
	// namesake has the local agent's name at another address.
	namesake    *diagnosis.Member
	liveMembers int
}

func (v viewpoint) summarize(list gossip.List) listSummary {
	summary := listSummary{namesake: v.namesakeIn(list)}
	for _, m := range list.Members {
		if m.Running() {
			summary.liveMembers++
		}
		if v.gaveList(m, list) {
			summary.self = diagnosis.Listed(m)
		}
		if m.State == gossip.Left || !m.IsServer() || v.isFormerSelf(m) {
			continue
		}
		server := diagnosis.Listed(m) // it is no server without an RPC port
		if server.Server && len(summary.servers) < mostListedServers {
			summary.servers = append(summary.servers, server)
		}
	}

	slices.SortFunc(summary.servers, func(a, b diagnosis.Member) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Addr.Compare(b.Addr))
	})
	return summary
}

// gaveList reports whether m is the agent that list came from.
func (v viewpoint) gaveList(m gossip.Member, list gossip.List) bool {
	// The local agent may be asked at another address than it advertises.
	if list.From == v.ownAddr {
		return m.Name == v.Config.NodeName.V
	}
	return m.Addr == list.From && m.Running()
}

// isFormerSelf reports whether m is left over from the last run of an agent that has yet to start.
func (v viewpoint) isFormerSelf(m gossip.Member) bool {
	if v.agentRuns() {
		return false
	}
	return strings.EqualFold(m.Name, v.Config.NodeName.V) || v.Network.IsSelf(m.Addr)
}

// namesakeIn returns a peer's entry for the running agent's name, if that has another address.
func (v viewpoint) namesakeIn(list gossip.List) *diagnosis.Member {
	if !v.agentRuns() || list.From == v.ownAddr {
		return nil
	}
	m, listed := list.Named(v.Config.NodeName.V)
	if !listed || m.State == gossip.Left || v.Network.IsSelf(m.Addr) {
		return nil
	}
	return new(diagnosis.Listed(m))
}

// serversToAsk puts the server that gave the list first. Before a start, only the live ones of our datacenter are asked.
func (v viewpoint) serversToAsk(summary listSummary) []diagnosis.Member {
	var servers []diagnosis.Member
	for _, m := range summary.servers {
		isLiveAndOurs := m.Alive && m.Datacenter == v.Config.Datacenter.V
		if !v.agentRuns() && !isLiveAndOurs {
			continue
		}
		if m.Addr == summary.self.Addr {
			servers = slices.Insert(servers, 0, m)
		} else {
			servers = append(servers, m)
		}
	}
	return servers
}
