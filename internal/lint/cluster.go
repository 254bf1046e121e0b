package lint

import (
	"errors"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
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

// each makes a rule of a judgement on one member.
func each(judge func(*member) []finding.Finding) func(*cluster) []finding.Finding {
	return func(c *cluster) (findings []finding.Finding) {
		for _, m := range c.members {
			findings = append(findings, judge(m)...)
		}
		return findings
	}
}

// cluster is the agents that their join names connect.
type cluster struct {
	members, servers []*member
	// open says that servers which the input does not show may belong to it.
	open bool
	// unsure says that an agent has settings that are not in the input. They seldom
	// add servers, so what would be a failure is a warning.
	unsure bool
}

// join is a join entry and whom it reaches.
type join struct {
	agent.Join
	workload.Peer
}

func (j join) leadsOutside() bool { return len(j.Workloads) == 0 && j.Mistake == "" }

func (m *member) resolveJoins(resolve workload.Resolver) {
	for _, entry := range m.Joins[:min(len(m.Joins), dnswait.MaxPeers)] {
		host := entry.Peer.Host
		if errors.Is(entry.Err, agent.ErrJoinUnknown) {
			host, _, _ = strings.Cut(entry.Text, ":")
		}
		j := join{Join: entry}
		if host != "" {
			j.Peer = resolve(m.workload, strings.ToLower(host))
		}
		m.joins = append(m.joins, j)
	}
}

// mayJoinOthers reports whether a server may have peers that its joins do not show.
func (m *member) mayJoinOthers() bool {
	return len(m.joins) == 0 && m.hasHiddenSettings() || slices.ContainsFunc(m.joins, join.leadsOutside)
}

func (m *member) hasHiddenSettings() bool {
	return m.Config.Incomplete() || m.launch.Env.Open && m.launch.Init != ""
}

func clustersOf(members []*member, names func([]*workload.Workload) workload.Resolver) (clusters []*cluster) {
	// parent is a union-find forest of workloads.
	parent := map[*workload.Workload]*workload.Workload{}
	var workloads []*workload.Workload
	for _, m := range members {
		if parent[m.workload] == nil {
			parent[m.workload], workloads = m.workload, append(workloads, m.workload)
		}
	}
	root := func(w *workload.Workload) *workload.Workload {
		for ; parent[w] != w; w = parent[w] {
			parent[w] = parent[parent[w]]
		}
		return w
	}
	resolve := names(workloads)
	// A server that joins by address may be joining any other server beside it.
	openScopes := map[string]bool{}
	for _, m := range members {
		m.resolveJoins(resolve)
		for _, j := range m.joins {
			for _, peer := range j.Workloads {
				parent[root(peer)] = root(m.workload)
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
			c = &cluster{}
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
		awaitsOthers := len(m.joins) == 0 && m.workload.Exposed
		c.open = c.open || inOpenScope || awaitsOthers || m.launch.Maybe || m.workload.Replicas < 0
		c.unsure = c.unsure || m.hasHiddenSettings()
	case !server.IsSet() && len(m.Config.Unread) > 0:
		c.unsure = true
	}
	if m.PassThrough || m.workload.Replicas == 0 {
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

func (m *member) electsItself() bool { return m.Config.Bootstrap.V || m.Config.BootstrapExpect.V == 1 }
