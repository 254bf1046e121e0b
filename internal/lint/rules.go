package lint

import (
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
