package checks

import (
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// amongPeers applies the rules about a cluster. They only warn, since the mistake
// may be another agent's, unless Consul is about to keep a wrong key for good.
func amongPeers(s agent.Start, c diagnosis.Cluster) (findings []finding.Finding) {
	for _, verdict := range diagnosis.Judge(c) {
		f := verdict.AtMostWarning().FatalIf(verdict.Code == finding.KeyMismatch && s.KeyAgreement != nil && s.KeyAgreement.Fatal)
		if f.Code == finding.TooFewServers {
			f.Check = CheckBootstrap
		}
		findings = append(findings, finding.Of(f.Check, f)...)
	}
	return findings
}

func anotherCluster(s agent.Start) []finding.Finding {
	if s.Peers.Survey == nil || len(s.Peers.Survey.Strangers) == 0 {
		return nil
	}
	return one(finding.Fail(finding.AnotherCluster,
		"Correct the join entry or DNS record that leads there. If this agent is meant to join that cluster, move its data directory aside first.",
		"peer %v belongs to another cluster, which shares no server with this agent's: Consul would merge the two, and one would lose its data", s.Peers.Survey.Strangers[0]))
}

// What follows is said where the rules have found nothing.

func membersSeen(s agent.Start, _ diagnosis.Cluster) []finding.Finding {
	switch survey := s.Peers.Survey; {
	case !s.Policy.Asks && survey == nil:
		return one(finding.Skip("no peer was asked"))
	case survey == nil:
		return one(finding.Skip("there is no peer to ask"))
	case !survey.List.Known():
		return one(finding.Unchecked("the members: %v", survey.List.Err))
	default:
		list := survey.List.V
		return one(finding.OK("peer %v lists %d member(s), with %d running server(s)", list.From, len(list.Members), len(list.Servers())))
	}
}
