package lint

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// join is a join entry and whom it reaches.
type join struct {
	agent.Join
	workload.Resolution
	// targets are the agents of Workloads.
	targets []*member
}

func (j join) leadsOutside() bool { return len(j.Workloads) == 0 && j.Mistake == "" }

func (j join) port() int { return int(j.Peer.Port) }

func (j join) isLoopback() bool {
	addr, _ := j.Peer.Literal()
	return addr.Addr().IsLoopback() || strings.EqualFold(j.Peer.Host, "localhost")
}

// isSameOnEveryHost is false for an entry that each host reads in its own way.
func (j join) isSameOnEveryHost() bool {
	return !j.isLoopback() && !strings.Contains(j.Text, "{{") && !machine.HasPlaceholder(j.Text)
}

// directory finds members by the set's DNS, and by what their own settings say.
type directory struct {
	resolve    workload.Resolver
	byWorkload map[*workload.Workload][]*member
	byStack    map[string][]*workload.Workload
	// byName holds the addresses that agents advertise, and the node names of hosts.
	byName map[string][]*workload.Workload
}

func newDirectory(members []*member, names func([]*workload.Workload) workload.Resolver) directory {
	d := directory{
		byWorkload: map[*workload.Workload][]*member{},
		byStack:    map[string][]*workload.Workload{},
		byName:     map[string][]*workload.Workload{},
	}
	var workloads []*workload.Workload
	for _, m := range members {
		w := m.workload
		if d.byWorkload[w] == nil {
			workloads = append(workloads, w)
			d.byStack[w.Network.Stack] = append(d.byStack[w.Network.Stack], w)
		}
		d.byWorkload[w] = append(d.byWorkload[w], m)

		if addr := m.Network.Advertise; addr.IsValid() && w.Network.Attachment != workload.Unmodelled {
			d.byName[addr.String()] = append(d.byName[addr.String()], w)
		}
		if w.Network.Attachment == workload.OwnHost && !m.Config.NodeName.Unknown {
			name := strings.ToLower(m.Config.NodeName.V)
			d.byName[name] = append(d.byName[name], w)
		}
	}
	d.resolve = names(workloads)
	return d
}

// follow finds the agents behind each of a member's join entries.
func (d directory) follow(from *member, entries agent.Joins) (joins []join) {
	for _, entry := range entries[:min(len(entries), dnswait.MaxPeers)] {
		j := join{Join: entry}
		j.Resolution = d.lookUp(from.workload, j)
		for _, w := range workload.FirstFew(j.Workloads) {
			j.targets = append(j.targets, d.byWorkload[w]...)
		}
		// Of several agents behind one address, the port picks one.
		listening := slices.DeleteFunc(slices.Clone(j.targets), func(m *member) bool { return !m.mayListenOn(j.port()) })
		if j.Direct && len(listening) > 0 {
			j.targets = listening
		}
		joins = append(joins, j)
	}
	return joins
}

func (d directory) lookUp(from *workload.Workload, j join) workload.Resolution {
	host := j.Peer.Host
	if errors.Is(j.Err, agent.ErrJoinUnknown) {
		host, _, _ = strings.Cut(j.Text, ":")
	}
	host = strings.ToLower(host)
	switch {
	case host == "":
		return workload.Resolution{}
	case j.isLoopback() && from.Network.Attachment == workload.Bridged:
		return workload.Resolution{Workloads: d.byStack[from.Network.Stack], Direct: true}
	}
	if peer := d.resolve(from, host); len(peer.Workloads) > 0 || peer.Mistake != "" {
		return peer
	}

	// The DNS does not know the name, but an agent's own settings may hold it.
	found := slices.DeleteFunc(slices.Clone(workload.FirstFew(d.byName[host])), func(w *workload.Workload) bool {
		if w.Network.Attachment == workload.OwnHost && !j.isLoopback() {
			return false
		}
		// Loopback, or an address that a container advertises, may have other agents on it. So the port must match too.
		return !d.byWorkload[w][0].mayListenOn(j.port())
	})
	return workload.Resolution{Workloads: found, Direct: true}
}

// destination is the same for entries that lead all hosts to the same agents, whoever those are.
func (j join) destination() string {
	if j.Err != nil {
		return j.Text
	}
	return strings.ToLower(j.Peer.Host) + " " + strconv.Itoa(j.port())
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
