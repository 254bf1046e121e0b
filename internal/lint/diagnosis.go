package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

// picture gives the members to the rules that check and doctor use too.
func (c *cluster) picture() diagnosis.Cluster {
	p := diagnosis.Cluster{Stage: diagnosis.Files}
	if c.needsQuorum() || c.neverElects() {
		p.Seats = c.size()
	}
	usual := c.usualKey()
	for _, m := range c.members {
		a := m.agent()
		a.Key, a.WrongPorts = m.keyBeside(usual), m.wrongPorts()
		p.Agents = append(p.Agents, a)
	}
	return p
}

func (m *member) agent() diagnosis.ObservedAgent {
	a := diagnosis.Configured(m.Local)
	a.Settings, a.Title, a.Maybe = &m.Local, m.workload.Subject, m.launch.Maybe
	if m.isMany() {
		a.Copies = max(m.workload.Replicas, 2)
	}
	return a
}

func (m *member) wrongPorts() (wrong []diagnosis.WrongPort) {
	for _, j := range m.joins {
		mayAnswer := func(peer *member) bool {
			port := peer.Config.SerfLANPort
			return port.V == j.port() || port.Unknown || peer.hasHiddenSettings() && !strings.HasPrefix(port.Source, "-")
		}
		// An entry with no port gets the agent's own.
		isSure := j.Err == nil && (!j.PortIsImplied() || !m.hasHiddenSettings() && !m.Config.SerfLANPort.Unknown)
		if isSure && j.Direct && len(j.targets) > 0 && !slices.ContainsFunc(j.targets, mayAnswer) {
			wrong = append(wrong, diagnosis.WrongPort{Join: j.Join, Served: uint16(j.targets[0].Config.SerfLANPort.V)})
		}
	}
	return wrong
}

// hasAnotherWayIn reports whether the agent gets into its cluster in spite of its wrong entries.
func (m *member) hasAnotherWayIn() bool {
	right := slices.DeleteFunc(slices.Clone(m.joins), func(j join) bool { return len(j.targets) == 1 && j.targets[0] == m && !m.isMany() })
	return m.isJoined || len(right) == 0 || len(right) > len(m.wrongPorts())
}

// federatedKeys gives the rule about keys the two ends of a WAN join entry.
func federatedKeys(m *member) (findings []finding.Finding) {
	for _, j := range m.wanJoins {
		i := slices.IndexFunc(j.targets, (*member).isServer)
		if i < 0 || !m.isServer() || j.targets[i].Config.Datacenter.V == m.Config.Datacenter.V || j.targets[i].keyStance() == "" {
			continue
		}
		peer, own := j.targets[i], m.agent()
		own.Key = m.keyBeside(peer)
		for _, verdict := range diagnosis.Judge(diagnosis.Cluster{Stage: diagnosis.Files, Agents: []diagnosis.ObservedAgent{peer.agent(), own}}) {
			if f := verdict.Finding; f.Code == finding.KeyMismatch {
				f.Message = "the datacenters never federate: " + f.Message
				return one(m.at(m.placeOf(j.Source, j.Text), f.AtMostWarning().FatalIf(!m.hasHiddenSettings() && !peer.hasHiddenSettings() && !m.Key.Configured.Unknown && !peer.Key.Configured.Unknown)))
			}
		}
	}
	return findings
}

// judged puts each verdict at the line of each agent that it blames.
func (c *cluster) judged() (findings []finding.Finding) {
	if len(c.members) == 0 {
		return nil
	}
	members := map[*agent.Local]*member{}
	for _, m := range c.members {
		members[&m.Local] = m
	}
	for _, verdict := range diagnosis.Judge(c.picture()) {
		key := verdict.Setting
		isSet := func(a diagnosis.ObservedAgent) bool { return a.Source(key) != "" }
		// A file that could not be read may override any setting but a flag.
		isSure := func(a diagnosis.ObservedAgent) bool {
			return !a.Maybe && (!a.Settings.Config.Incomplete() || strings.HasPrefix(a.Source(key), "-")) && (key != "encrypt" || !a.Settings.Key.Configured.Unknown)
		}
		usualIsSure, usualAt := len(verdict.Usual) == 0 || slices.ContainsFunc(verdict.Usual, isSure), slices.IndexFunc(verdict.Usual, isSet)
		for _, a := range verdict.Odd {
			m, f, shown := members[a.Settings], verdict.Finding, a
			if !isSet(a) && usualAt >= 0 { // a default is written nowhere, so the line to show is the other side's
				shown = verdict.Usual[usualAt]
			}
			place := members[shown.Settings].placeOf(cmp.Or(f.Source, shown.Source(key)), key)
			if key == "bootstrap" || f.Code == finding.NoLeader {
				f.Check = checks.CheckBootstrap
			}
			if f.Code == finding.TooFewServers {
				place, f = cmp.Or(m.workload.ReplicasAt, place), f.AtMostWarning().FatalIf(!c.unsure)
			} else if !isSure(a) || !usualIsSure || f.Code == finding.PeerPort && m.hasAnotherWayIn() {
				f = f.AtMostWarning()
			}
			findings = append(findings, finding.Of(f.Check, m.at(place, f))...)
		}
	}
	return findings
}

// keyStance is the same for members that have one key, and empty if nothing is known.
func (m *member) keyStance() string {
	switch key := m.Key; {
	case key.Configured.Unknown:
		return "hidden"
	case key.Known && len(key.Ring) > 0:
		return key.Ring[0].Base64()
	case key.Known && m.OwnKey.Problem == nil:
		return "none"
	}
	return ""
}

// usualKey returns a member with the key that most servers have.
func (c *cluster) usualKey() *member {
	votes := map[string]int{"": -1}
	for _, m := range c.servers {
		if stance := m.keyStance(); stance != "" {
			votes[stance] += max(m.workload.Replicas, 1)
		}
	}
	return slices.MaxFunc(c.members, func(a, b *member) int { return votes[a.keyStance()] - votes[b.keyStance()] })
}

// keyBeside is zero if m can gossip with usual, or may.
func (m *member) keyBeside(usual *member) gossip.KeyMatch {
	// Both settings are off while a cluster is being moved to encrypted gossip.
	insists := func(m *member) bool { return m.Config.EncryptVerifyIncoming.V || m.Config.EncryptVerifyOutgoing.V }
	switch own, theirs := m.keyStance(), usual.keyStance(); {
	case own == theirs || own == "" || m.workload == usual.workload && m.launch.Maybe:
	case own == "none" && insists(usual):
		return gossip.PeerHasNone
	case theirs == "none" && insists(m):
		return gossip.WeHaveNone
	case len(m.Key.Ring) > 0 && len(usual.Key.Ring) > 0 && !slices.ContainsFunc(m.Key.Ring, func(k keyring.Key) bool { return slices.Contains(usual.Key.Ring, k) }):
		return gossip.Rejected
	}
	return 0
}
