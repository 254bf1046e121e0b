package lint

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

type rule struct {
	check string
	judge func(*cluster) []finding.Finding
}

func rules() []rule {
	return []rule{
		{agent.CheckConfig, each(settingsOfItsVersion)},
		{agent.CheckAddress, each(addressesAreNoNames)},
		{agent.CheckAddress, each(ownAddress)},
		{agent.CheckAddress, each(publishedPorts)},
		{agent.CheckAddress, ownPorts},
		{agent.CheckCluster, membersReachEachOther},
		{agent.CheckCluster, someServer},
		{agent.CheckGossipKey, each(federatedKeys)},
		{agent.CheckNodeID, distinctIdentities},
		{agent.CheckPeers, each(knownPeers)},
		{agent.CheckPeers, peersPublished},
		{checks.CheckBootstrap, serversMeet},
		{checks.CheckBootstrap, startsInParallel},
		{"data-dir", each(lastingData)},
		{checkRollout, each(safeRollout)},
		{checkRollout, each(boundedLeave)},
	}
}

func one(f finding.Finding) []finding.Finding { return []finding.Finding{f} }

// each makes a rule of a judgement on one member.
func each(judge func(*member) []finding.Finding) func(*cluster) []finding.Finding {
	return func(c *cluster) (findings []finding.Finding) {
		for _, m := range c.all {
			findings = append(findings, judge(m)...)
		}
		return findings
	}
}

// cluster is the agents that their join names connect.
type cluster struct {
	// all has -dev agents too, which members has not.
	all, members, servers []*member
	// open says that servers which the input does not show may belong to it.
	open bool
	// unsure says that an agent has settings that are not in the input. They seldom
	// add servers, so what would be a failure is a warning.
	unsure bool
}

// mayJoinOthers reports whether a server may have peers that its joins do not show.
func (m *member) mayJoinOthers() bool {
	return len(m.joins) == 0 && m.hasHiddenSettings() || slices.ContainsFunc(m.joins, join.leadsOutside)
}

// joinsOthers is false for an agent with no entry but its own name.
func (m *member) joinsOthers() bool {
	return slices.ContainsFunc(m.joins, func(j join) bool {
		return len(j.targets) != 1 || j.targets[0] != m || m.workload.Replicas != 1 && !j.isLoopback()
	})
}

func (m *member) hasHiddenSettings() bool {
	return m.Config.Incomplete() || m.launch.Env.Open && m.launch.Init != ""
}

// clustersOf groups members. With moreServers, servers that are not among them may run too.
func clustersOf(members []*member, names func([]*workload.Workload) workload.Resolver, moreServers bool) (clusters []*cluster) {
	// parent is a union-find forest of workloads.
	parent := map[*workload.Workload]*workload.Workload{}
	for _, m := range members {
		parent[m.workload] = m.workload
	}
	root := func(w *workload.Workload) *workload.Workload {
		for ; parent[w] != w; w = parent[w] {
			parent[w] = parent[parent[w]]
		}
		return w
	}
	d := newDirectory(members, names)
	// A server that joins by address may be joining any other server beside it.
	openScopes, firstAt := map[string]bool{}, map[string]*workload.Workload{}
	for _, m := range members {
		m.joins, m.wanJoins = d.follow(m, m.Joins), d.follow(m, m.WANJoins)
		for _, j := range m.joins {
			for _, peer := range j.targets {
				parent[root(peer.workload)] = root(m.workload)
				peer.isJoined = peer.isJoined || peer != m && j.Mistake == "" && j.port() == peer.Config.SerfLANPort.V
			}
			if m.workload.Network.Attachment == workload.OwnHost && j.leadsOutside() && !j.isLoopback() && !workload.Mentions(j.Text, "{{") && !machine.HasPlaceholder(j.Text) {
				firstAt[j.meetingPoint()] = cmp.Or(firstAt[j.meetingPoint()], m.workload)
				parent[root(m.workload)] = root(firstAt[j.meetingPoint()])
			}
		}
		if m.isServer() && m.mayJoinOthers() {
			openScopes[m.workload.Scope] = true
		}
	}
	byRoot := map[*workload.Workload]*cluster{}
	for _, m := range members {
		c := byRoot[root(m.workload)]
		if c == nil {
			c = &cluster{open: moreServers}
			byRoot[root(m.workload)], clusters = c, append(clusters, c)
		}
		c.add(m, openScopes[m.workload.Scope])
	}
	return clusters
}

func (c *cluster) add(m *member, inOpenScope bool) {
	switch server := m.Config.Server; {
	case m.PassThrough || server.Unknown:
		c.open = true
	case server.V:
		awaitsOthers := m.workload.Exposed && !m.joinsOthers()
		c.open = c.open || inOpenScope || awaitsOthers || m.launch.Maybe || m.workload.Replicas < 0
		c.unsure = c.unsure || m.hasHiddenSettings()
	case !server.IsSet() && len(m.Config.Unread) > 0:
		c.unsure = true
	}
	if m.workload.Replicas == 0 {
		return
	}
	if c.all = append(c.all, m); m.PassThrough {
		return
	}
	if c.members = append(c.members, m); m.isServer() {
		c.servers = append(c.servers, m)
	}
}

// size counts the servers' replicas.
func (c *cluster) size() (count int) {
	for _, m := range c.servers {
		count += max(m.workload.Replicas, 1)
	}
	return count
}

// needsQuorum reports whether the first leader waits for servers of the input alone.
func (c *cluster) needsQuorum() bool {
	return !c.open && !slices.ContainsFunc(c.servers, func(m *member) bool {
		return m.electsItself() || m.Config.Bootstrap.Unknown || m.Config.BootstrapExpect.Unknown
	}) && slices.ContainsFunc(c.servers, func(m *member) bool { return m.Config.BootstrapExpect.V > 1 })
}

// neverElects reports whether it is certain that no server starts a first election.
func (c *cluster) neverElects() bool {
	return !c.open && !c.unsure && !slices.ContainsFunc(c.servers, func(m *member) bool {
		return m.Config.Bootstrap.V || m.Config.BootstrapExpect.V != 0 || m.Config.Bootstrap.Unknown || m.Config.BootstrapExpect.Unknown
	})
}

func (m *member) electsItself() bool { return m.Config.Bootstrap.V || m.Config.BootstrapExpect.V == 1 }
