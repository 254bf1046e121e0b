package lint

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// forDiagnosis describes the cluster for the rules that check and doctor use too.
func (c *cluster) forDiagnosis() diagnosis.Cluster {
	described := diagnosis.Cluster{Stage: diagnosis.Files}
	if c.needsQuorum() || c.neverElects() {
		described.MaxServers = c.size()
	}
	usual := c.memberWithUsualKey()
	for _, m := range c.members {
		a := m.observed()
		a.Key = m.keyMatchWith(usual)
		a.WrongPorts = m.wrongPorts()
		described.Agents = append(described.Agents, a)
	}
	return described
}

func (m *member) observed() diagnosis.ObservedAgent {
	a := diagnosis.Configured(m.Local)
	a.Settings = &m.Local
	a.Title = m.workload.Subject
	a.MayNotStart = m.launch.Maybe
	if m.isReplicated() {
		a.Copies = max(m.workload.Replicas, 2)
	}
	return a
}

// wrongPorts returns the join entries that lead to agents, but to a port on which none of those gossips.
func (m *member) wrongPorts() []diagnosis.WrongPort {
	ownPortIsKnown := !m.hasHiddenSettings() && !m.Config.SerfLANPort.Unknown
	var wrong []diagnosis.WrongPort
	for _, j := range m.joins {
		if j.Err != nil || !j.Direct || len(j.targets) == 0 {
			continue
		}
		// An entry with no port gets the agent's own.
		if j.PortIsImplied() && !ownPortIsKnown {
			continue
		}
		mayAnswer := func(peer *member) bool {
			port := peer.Config.SerfLANPort
			mayBeOverridden := peer.hasHiddenSettings() && !isFlag(port.Source)
			return port.V == j.port() || port.Unknown || mayBeOverridden
		}
		if !slices.ContainsFunc(j.targets, mayAnswer) {
			wrong = append(wrong, diagnosis.WrongPort{Join: j.Join, Served: uint16(j.targets[0].Config.SerfLANPort.V)})
		}
	}
	return wrong
}

// hasAnotherWayIn reports whether the agent gets into its cluster in spite of its wrong entries.
func (m *member) hasAnotherWayIn() bool {
	leadsToItself := func(j join) bool { return len(j.targets) == 1 && j.targets[0] == m && !m.isReplicated() }
	toOthers := slices.DeleteFunc(slices.Clone(m.joins), leadsToItself)
	return m.isJoined || len(toOthers) == 0 || len(toOthers) > len(m.wrongPorts())
}

// diagnose applies the rules that check and doctor use too. Each verdict becomes a finding for each agent that it blames.
func (c *cluster) diagnose() (findings []finding.Finding) {
	if len(c.members) == 0 {
		return nil
	}
	members := map[*agent.Local]*member{}
	for _, m := range c.members {
		members[&m.Local] = m
	}

	for _, verdict := range diagnosis.Judge(c.forDiagnosis()) {
		key := verdict.Setting
		isSet := func(a diagnosis.ObservedAgent) bool { return a.Source(key) != "" }
		isCertain := func(a diagnosis.ObservedAgent) bool { return settingIsCertain(a, key) }
		usualIsCertain := len(verdict.Others) == 0 || slices.ContainsFunc(verdict.Others, isCertain)
		usualThatSetsIt := slices.IndexFunc(verdict.Others, isSet)

		for _, odd := range verdict.Wrong {
			m := members[odd.Settings]
			f := verdict.Finding
			if key == "bootstrap" || f.Code == finding.NoLeader {
				f.Check = checks.CheckBootstrap
			}

			// A default is written nowhere, so the line to show is then that of an agent which differs from it.
			shown := odd
			if !isSet(odd) && usualThatSetsIt >= 0 {
				shown = verdict.Others[usualThatSetsIt]
			}
			place := members[shown.Settings].placeOf(cmp.Or(f.Source, shown.Source(key)), key)

			switch {
			case f.Code == finding.TooFewServers:
				place = cmp.Or(m.workload.ReplicasAt, place)
				f = f.AtMostWarning().FatalIf(!c.hasHiddenSettings)
			case !isCertain(odd) || !usualIsCertain:
				f = f.AtMostWarning()
			case f.Code == finding.PeerPort && m.hasAnotherWayIn():
				f = f.AtMostWarning()
			}
			findings = append(findings, finding.Of(f.Check, m.at(place, f))...)
		}
	}
	return findings
}

// settingIsCertain reports whether an agent is certain to run with the value that the input shows for key.
func settingIsCertain(a diagnosis.ObservedAgent, key string) bool {
	// A file that could not be read may override any setting but a flag.
	mayBeOverridden := a.Settings.Config.Incomplete() && !isFlag(a.Source(key))
	isUnknownKey := key == "encrypt" && a.Settings.Key.Configured.Unknown
	return !a.MayNotStart && !mayBeOverridden && !isUnknownKey
}
