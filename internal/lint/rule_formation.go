package lint

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func knownPeers(m *member) (findings []finding.Finding) {
	for _, j := range m.joins {
		if j.Mistake != "" {
			findings = append(findings, m.at(m.placeOf(j.Source, j.Text, "_join"),
				finding.Warn(finding.UnknownPeer, j.Fix, "%q will not resolve: %s", j.Text, j.Mistake).From(j.Source)))
		}
	}
	return findings
}

// serversMeet is what the files alone leave open about the first election.
func serversMeet(c *cluster) (findings []finding.Finding) {
	anyJoins := slices.ContainsFunc(c.servers, func(m *member) bool { return m.joinsOthers() })
	size, needsQuorum := c.size(), c.needsQuorum()
	for _, m := range c.servers {
		switch expect := m.Config.BootstrapExpect; {
		case expect.V > size && c.open:
			findings = append(findings, m.at(cmp.Or(m.workload.ReplicasAt, m.placeOf(expect.Source, "bootstrap_expect")),
				finding.Unchecked("that there are %d servers: the input shows %d", expect.V, size)))
		case expect.V > size && needsQuorum: // too-few-servers says more
		case expect.V > 1 && !anyJoins && !m.hasHiddenSettings():
			findings = append(findings, m.at(m.launch.At, finding.Warn(finding.NoPeers, "Add -retry-join with the name of their Service.",
				"the servers have no join entry, so there is no leader until somebody joins them to each other")))
		}
	}
	return findings
}

// someServer finds clients that join only each other.
func someServer(c *cluster) (findings []finding.Finding) {
	isUnclear := func(m *member) bool {
		return m.hasHiddenSettings() || m.workload.Exposed || slices.ContainsFunc(m.joins, func(j join) bool { return len(j.targets) == 0 })
	}
	if c.open || len(c.servers) > 0 || slices.ContainsFunc(c.members, isUnclear) {
		return nil
	}
	for _, m := range c.members {
		if len(m.joins) > 0 && m.workload.Network.Attachment == workload.Bridged {
			findings = append(findings, m.at(m.placeOf(m.joins[0].Source, m.joins[0].Text), finding.Warn(finding.NoServers,
				"Join a server, or add -server to those that were meant to be.", "its join entries lead only to clients")))
		}
	}
	return findings
}

// peersPublished finds servers that wait for DNS, while DNS waits for their leader.
func peersPublished(c *cluster) (findings []finding.Finding) {
	if !c.needsQuorum() || slices.ContainsFunc(c.servers, func(m *member) bool { return !readinessOf(m.workload).needsLeader }) {
		return nil
	}
	for _, m := range c.servers {
		for _, j := range m.joins {
			if len(j.Workloads) == 0 {
				continue
			}
			if j.ReadyOnly.Value == "" || slices.ContainsFunc(j.Workloads, readyWithoutLeader) {
				return nil
			}
			findings = append(findings, m.at(j.ReadyOnly.At, finding.Warn(finding.PeersNeverPublished, "Set publishNotReadyAddresses: true on the Service.",
				"%s lists only ready pods, and the servers are ready only with a leader, so they never find each other", j.ReadyOnly.Value).FatalIf(!c.unsure)))
		}
	}
	return findings
}

func startsInParallel(c *cluster) (findings []finding.Finding) {
	if !c.needsQuorum() {
		return nil
	}
	var stuck []*member
	started := c.size()
	for _, m := range c.servers {
		if m.workload.Ordered && m.isMany() && readinessOf(m.workload).needsLeader {
			stuck, started = append(stuck, m), started-m.workload.Replicas+1
		}
	}
	for _, m := range stuck {
		if started < m.Config.BootstrapExpect.V {
			findings = append(findings, m.at(m.workload.OrderedAt, finding.Warn(finding.OrderedReadyDeadlock, "Set podManagementPolicy: Parallel.",
				"under OrderedReady the second server waits until the first is ready, and that takes a leader, which takes %d servers",
				m.Config.BootstrapExpect.V).FatalIf(!c.unsure)))
		}
	}
	return findings
}
