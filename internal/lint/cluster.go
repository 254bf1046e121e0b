package lint

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// rule judges a cluster. Its findings go under check.
type rule struct {
	check string
	judge func(*cluster) []finding.Finding
}

// rules lists the rules that only lint has, in the order of their findings.
func rules() []rule {
	return []rule{
		{check: agent.CheckConfig, judge: forEachMember(unsupportedSettings)},
		{check: agent.CheckAddress, judge: forEachMember(nameAsAddress)},
		{check: agent.CheckAddress, judge: forEachMember(unusableBindAddress)},
		{check: agent.CheckAddress, judge: forEachMember(unservedPorts)},
		{check: agent.CheckAddress, judge: sharedPorts},
		{check: agent.CheckCluster, judge: unreachableMembers},
		{check: agent.CheckCluster, judge: clientsWithoutServer},
		{check: agent.CheckGossipKey, judge: forEachMember(federationKeyMismatch)},
		{check: agent.CheckNodeID, judge: sharedIdentities},
		{check: agent.CheckPeers, judge: forEachMember(unresolvableJoins)},
		{check: agent.CheckPeers, judge: unpublishedPeers},
		{check: checks.CheckBootstrap, judge: serversWithoutPeers},
		{check: checks.CheckBootstrap, judge: orderedReadyDeadlock},
		{check: "data-dir", judge: forEachMember(ephemeralServerData)},
		{check: checkRollout, judge: forEachMember(unsafeRollout)},
		{check: checkRollout, judge: forEachMember(unboundedLeave)},
	}
}

func one(f finding.Finding) []finding.Finding { return []finding.Finding{f} }

// forEachMember applies a rule about one member to all of a cluster's agents.
func forEachMember(judge func(*member) []finding.Finding) func(*cluster) []finding.Finding {
	return func(c *cluster) (findings []finding.Finding) {
		for _, m := range c.all {
			findings = append(findings, judge(m)...)
		}
		return findings
	}
}

// cluster is the agents that their join names connect.
type cluster struct {
	// all holds every agent. members leaves out the -dev agents, and servers the clients too.
	all, members, servers []*member
	// mayHaveMoreServers says that servers which the input does not show may belong to it.
	mayHaveMoreServers bool
	// hasHiddenSettings says that an agent has settings that are not in the input. Such settings
	// seldom add servers, so the rules still apply, but they warn where they would fail.
	hasHiddenSettings bool
}

// mayJoinOthers reports whether a server may have peers that its joins do not show.
func (m *member) mayJoinOthers() bool {
	if len(m.joins) == 0 {
		return m.hasHiddenSettings()
	}
	return slices.ContainsFunc(m.joins, join.leadsOutside)
}

// joinsOthers reports whether any join entry may lead to another agent than m itself.
func (m *member) joinsOthers() bool {
	return slices.ContainsFunc(m.joins, func(j join) bool {
		namesOwnWorkload := len(j.targets) == 1 && j.targets[0] == m
		mayReachReplica := m.workload.Replicas != 1 && !j.isLoopback()
		return !namesOwnWorkload || mayReachReplica
	})
}

// hasHiddenSettings reports whether the agent may have settings that the input does not show.
func (m *member) hasHiddenSettings() bool {
	// Unlike Consul, consul-init takes its settings from variables too.
	hasHiddenVariables := m.launch.Env.Incomplete && m.launch.Init != ""
	return m.Config.Incomplete() || hasHiddenVariables
}

// clustersOf groups members by where their join entries lead.
// moreServers says that servers which are not among members may run too.
func clustersOf(members []*member, names func([]*workload.Workload) workload.Resolver, moreServers bool) []*cluster {
	d := newDirectory(members, names)
	for _, m := range members {
		m.joins = d.follow(m, m.Joins)
		m.wanJoins = d.follow(m, m.WANJoins)
		m.markJoined()
	}
	connected := connect(members)

	// A server that joins by address may be joining any other server in its namespace.
	openScopes := map[string]bool{}
	for _, m := range members {
		if m.isServer() && m.mayJoinOthers() {
			openScopes[m.workload.Scope] = true
		}
	}

	var clusters []*cluster
	byRoot := map[*workload.Workload]*cluster{}
	for _, m := range members {
		root := connected.root(m.workload)
		if byRoot[root] == nil {
			byRoot[root] = &cluster{mayHaveMoreServers: moreServers}
			clusters = append(clusters, byRoot[root])
		}
		byRoot[root].noteUnknowns(m, openScopes[m.workload.Scope])
		byRoot[root].add(m)
	}
	return clusters
}

// markJoined marks the other agents that m's join entries reach.
func (m *member) markJoined() {
	for _, j := range m.joins {
		for _, peer := range j.targets {
			if peer != m && j.Mistake == "" && j.port() == peer.Config.SerfLANPort.V {
				peer.isJoined = true
			}
		}
	}
}

// connect unites each workload with those that its join entries lead to.
// Hosts that join the same address outside the input are united too.
func connect(members []*member) unionFind {
	connected := unionFind{}
	for _, m := range members {
		connected[m.workload] = m.workload
	}

	firstToJoin := map[string]*workload.Workload{}
	for _, m := range members {
		for _, j := range m.joins {
			for _, peer := range j.targets {
				connected.unite(peer.workload, m.workload)
			}
			if m.workload.Network.Attachment == workload.OwnHost && j.leadsOutside() && j.isSameOnEveryHost() {
				destination := j.destination()
				firstToJoin[destination] = cmp.Or(firstToJoin[destination], m.workload)
				connected.unite(m.workload, firstToJoin[destination])
			}
		}
	}
	return connected
}

// unionFind holds each workload's parent. Workloads that are connected have the same root, which is its own parent.
type unionFind map[*workload.Workload]*workload.Workload

func (parent unionFind) root(w *workload.Workload) *workload.Workload {
	for parent[w] != w {
		parent[w] = parent[parent[w]] // shortens the way for the next search
		w = parent[w]
	}
	return w
}

func (parent unionFind) unite(a, b *workload.Workload) { parent[parent.root(a)] = parent.root(b) }

// noteUnknowns records what a member leaves unknown about the cluster's servers.
func (c *cluster) noteUnknowns(m *member, inOpenScope bool) {
	server := m.Config.Server
	switch {
	case m.PassThrough || server.Unknown:
		c.mayHaveMoreServers = true
	case server.V:
		awaitsOthers := m.workload.Exposed && !m.joinsOthers()
		countIsUnknown := m.launch.Maybe || m.workload.Replicas < 0
		c.mayHaveMoreServers = c.mayHaveMoreServers || inOpenScope || awaitsOthers || countIsUnknown
		c.hasHiddenSettings = c.hasHiddenSettings || m.hasHiddenSettings()
	case !server.IsSet() && len(m.Config.Unread) > 0: // a file that was not read may make it a server
		c.hasHiddenSettings = true
	}
}

func (c *cluster) add(m *member) {
	if m.workload.Replicas == 0 {
		return
	}
	c.all = append(c.all, m)
	if !m.PassThrough {
		c.members = append(c.members, m)
	}
	if m.isServer() {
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

// needsQuorum reports whether the first election waits for several servers, all of which must be in the input.
func (c *cluster) needsQuorum() bool {
	mayElectItself := func(m *member) bool { return m.electsItself() || m.bootstrapIsUnknown() }
	if c.mayHaveMoreServers || slices.ContainsFunc(c.servers, mayElectItself) {
		return false
	}
	return slices.ContainsFunc(c.servers, func(m *member) bool { return m.Config.BootstrapExpect.V > 1 })
}

// neverElects reports whether it is certain that no server starts a first election.
func (c *cluster) neverElects() bool {
	mayBootstrap := func(m *member) bool {
		return m.Config.Bootstrap.V || m.Config.BootstrapExpect.V != 0 || m.bootstrapIsUnknown()
	}
	return !c.mayHaveMoreServers && !c.hasHiddenSettings && !slices.ContainsFunc(c.servers, mayBootstrap)
}

func (m *member) bootstrapIsUnknown() bool {
	return m.Config.Bootstrap.Unknown || m.Config.BootstrapExpect.Unknown
}

func (m *member) electsItself() bool { return m.Config.Bootstrap.V || m.Config.BootstrapExpect.V == 1 }
