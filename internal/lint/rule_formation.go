package lint

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// unresolvableJoins finds join names that will not resolve.
func unresolvableJoins(m *member) (findings []finding.Finding) {
	for _, j := range m.joins {
		if j.Mistake != "" {
			f := finding.Warn(finding.UnknownPeer, j.Fix, "%q will not resolve: %s", j.Text, j.Mistake).From(j.Source)
			findings = append(findings, m.at(m.placeOf(j.Source, j.Text, "_join"), f))
		}
	}
	return findings
}

// serversWithoutPeers finds servers that wait for others, but have no join entry. It also says
// when the input shows too few servers to check bootstrap_expect, and more may be elsewhere.
func serversWithoutPeers(c *cluster) (findings []finding.Finding) {
	anyJoins := slices.ContainsFunc(c.servers, (*member).joinsOthers)
	size := c.size()
	needsQuorum := c.needsQuorum()
	for _, m := range c.servers {
		expect := m.Config.BootstrapExpect
		switch {
		case expect.V > size && c.mayHaveMoreServers:
			place := cmp.Or(m.workload.ReplicasAt, m.placeOf(expect.Source, "bootstrap_expect"))
			f := finding.Unchecked("that there are %d servers: the input shows %d", expect.V, size)
			findings = append(findings, m.at(place, f))
		case expect.V > size && needsQuorum: // the diagnosis reports too-few-servers, which says more
		case expect.V > 1 && !anyJoins && !m.hasHiddenSettings():
			f := finding.Warn(finding.NoPeers, "Add -retry-join with the name of their Service.",
				"the servers have no join entry, so there is no leader until somebody joins them to each other")
			findings = append(findings, m.at(m.launch.At, f))
		}
	}
	return findings
}

// clientsWithoutServer finds clients that join only each other.
func clientsWithoutServer(c *cluster) (findings []finding.Finding) {
	mayMeetServer := func(m *member) bool {
		joinsUnknown := slices.ContainsFunc(m.joins, func(j join) bool { return len(j.targets) == 0 })
		return m.hasHiddenSettings() || m.workload.Exposed || joinsUnknown
	}
	if c.mayHaveMoreServers || len(c.servers) > 0 || slices.ContainsFunc(c.members, mayMeetServer) {
		return nil
	}
	for _, m := range c.members {
		if len(m.joins) > 0 && m.workload.Network.Attachment == workload.Bridged {
			f := finding.Warn(finding.NoServers, "Join a server, or add -server to those that were meant to be.",
				"its join entries lead only to clients")
			findings = append(findings, m.at(m.placeOf(m.joins[0].Source, m.joins[0].Text), f))
		}
	}
	return findings
}

// unpublishedPeers finds servers that wait for DNS, while DNS waits for their leader.
func unpublishedPeers(c *cluster) (findings []finding.Finding) {
	isReadyEarly := func(m *member) bool { return readyWithoutLeader(m.workload) }
	if !c.needsQuorum() || slices.ContainsFunc(c.servers, isReadyEarly) {
		return nil
	}
	for _, m := range c.servers {
		for _, j := range m.joins {
			if len(j.Workloads) == 0 {
				continue
			}
			// One name that lists pods before there is a leader is enough.
			if j.ReadyOnly.Value == "" || slices.ContainsFunc(j.Workloads, readyWithoutLeader) {
				return nil
			}
			f := finding.Warn(finding.PeersNeverPublished, "Set publishNotReadyAddresses: true on the Service.",
				"%s lists only ready pods, and the servers are ready only with a leader, so they never find each other",
				j.ReadyOnly.Value)
			findings = append(findings, m.at(j.ReadyOnly.At, f.FatalIf(!c.hasHiddenSettings)))
		}
	}
	return findings
}

// orderedReadyDeadlock finds a StatefulSet that starts its next server only when there is a leader.
func orderedReadyDeadlock(c *cluster) (findings []finding.Finding) {
	if !c.needsQuorum() {
		return nil
	}

	var stuck []*member
	started := c.size()
	for _, m := range c.servers {
		if m.workload.Ordered && m.isReplicated() && readinessOf(m.workload).needsLeader {
			stuck = append(stuck, m)
			started -= m.workload.Replicas - 1 // only its first replica starts
		}
	}
	for _, m := range stuck {
		if started < m.Config.BootstrapExpect.V {
			f := finding.Warn(finding.OrderedReadyDeadlock, "Set podManagementPolicy: Parallel.",
				"under OrderedReady the second server waits until the first is ready, "+
					"and that takes a leader, which takes %d servers", m.Config.BootstrapExpect.V)
			findings = append(findings, m.at(m.workload.OrderedAt, f.FatalIf(!c.hasHiddenSettings)))
		}
	}
	return findings
}
