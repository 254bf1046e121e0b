package lint

import (
	"cmp"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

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
