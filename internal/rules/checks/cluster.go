package checks

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// diagnoseCluster applies the rules about a cluster. They only warn, since the mistake
// may be another agent's, unless Consul is about to keep a wrong key for good.
func diagnoseCluster(s agent.Start, seen diagnosis.Cluster) []finding.Finding {
	keepsWrongKey := s.KeyAgreement != nil && s.KeyAgreement.Fatal

	var findings []finding.Finding
	for _, conclusion := range diagnosis.Judge(seen) {
		f := conclusion.AtMostWarning()
		switch f.Code {
		case finding.KeyMismatch:
			f = f.FatalIf(keepsWrongKey)
		case finding.TooFewServers:
			f.Check = CheckBootstrap
		}
		findings = append(findings, finding.Of(f.Check, f)...)
	}
	return findings
}

func otherServers(s agent.Start) []finding.Finding {
	return slices.Concat(anotherCluster(s), emptyDisk(s))
}

// emptyDisk tells a dry run that the start would wait. A real start has done its waiting by now.
func emptyDisk(s agent.Start) []finding.Finding {
	decision := s.Peers.Election
	switch {
	case !decision.Known():
		return one(finding.Unchecked("whether an empty disk could decide an election: %v", decision.Err))
	case decision.V.Waits():
		return one(finding.Warn(finding.StartWouldWait, decision.V.Fix(), "the start would wait, with no leader: it is %v", decision.V))
	}
	return nil
}

// anotherCluster stops an agent whose join entries lead to a cluster that is not its own.
func anotherCluster(s agent.Start) []finding.Finding {
	survey := s.Peers.Survey
	if survey == nil || len(survey.Strangers) == 0 {
		return nil
	}
	return one(OfAnotherCluster(survey.Strangers[0]))
}

// OfAnotherCluster is the failure for a peer that belongs to another cluster.
func OfAnotherCluster(peer netip.AddrPort) finding.Finding {
	return finding.Fail(finding.AnotherCluster,
		"Correct the join entry or DNS record that leads there. "+
			"If this agent is meant to join that cluster, move its data directory aside first.",
		"peer %v belongs to another cluster, which shares no server with this agent's: "+
			"Consul would merge the two, and one would lose its data", peer)
}

// membersSummary says how many members a peer lists, or why that is not known.
func membersSummary(s agent.Start, _ diagnosis.Cluster) []finding.Finding {
	survey := s.Peers.Survey
	pool, hasSeparatePool := s.Config.SeparatePool()
	switch {
	case hasSeparatePool:
		return one(finding.Unchecked("the members: this client gossips in the pool of %s, "+
			"so it is not compared with the default pool", secret.Show(pool.V)).From(pool.Source))
	case survey == nil && s.Skips(agent.CheckPeers):
		return one(finding.Skip("no peer was asked"))
	case survey == nil && s.Config.AutoConfig.V:
		f := finding.Unchecked("the members: auto_config has yet to get the key and the peers from its server_addresses")
		return one(f.From(s.Config.AutoConfig.Source))
	case survey == nil && !s.Policy.Asks:
		return one(hostNotSeen(s.Local, "no peer was asked"))
	case survey == nil:
		return one(finding.Skip("there is no peer to ask"))
	case !survey.List.Known():
		return one(finding.Unchecked("the members: %v", survey.List.Err))
	}

	list := survey.List.V
	return one(finding.OK("peer %v lists %d member(s), with %d running server(s)",
		list.From, len(list.Members), len(list.Servers())))
}
