package checks

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// cluster compares the agent with the members that gossip lists. Short of a
// merger it only warns, since the mistake may be another agent's.
func cluster(s agent.Start) []finding.Finding {
	findings := slices.Concat(anotherCluster(s), otherDatacenters(s), severalBootstrap(s), otherExpectations(s), split(s), blockedUDP(s))
	switch survey := s.Peers.Survey; {
	case !s.Policy.Asks && survey == nil:
		return finding.OrElse(findings, finding.Skip("no peer was asked"))
	case survey == nil:
		return finding.OrElse(findings, finding.Skip("there is no peer to ask"))
	case !survey.List.Known():
		return finding.OrElse(findings, finding.Skip("could not check: %v", survey.List.Err))
	default:
		list := survey.List.V
		return finding.OrElse(findings, finding.OK("peer %v lists %d member(s), with %d running server(s)", list.From, len(list.Members), len(list.Servers())))
	}
}

func anotherCluster(s agent.Start) []finding.Finding {
	if s.Peers.Survey == nil || len(s.Peers.Survey.Strangers) == 0 {
		return nil
	}
	return one(finding.Fail(finding.AnotherCluster,
		"Correct the join entry or DNS record that leads there. If this server is meant to join that cluster, move its data directory aside first.",
		"peer %v belongs to another cluster, which shares no server with this one's raft data: Consul would merge the two, and one would lose its data", s.Peers.Survey.Strangers[0]))
}

// lists returns all that were pulled, the Survey's own first.
func lists(s agent.Start) (ours, foreign []gossip.List) {
	survey := s.Peers.Survey
	if survey == nil {
		return nil, nil
	}
	if survey.List.Known() {
		ours = append(ours, survey.List.V)
	}
	for _, list := range slices.Concat(survey.Foreign, s.Peers.Answers.Pools) {
		if dc := list.Datacenter(); dc != "" && dc != s.Config.Datacenter.V {
			foreign = append(foreign, list)
		} else {
			ours = append(ours, list)
		}
	}
	return ours, foreign
}

// otherServers returns each running server once, but not this agent's former self.
func otherServers(s agent.Start) (servers []gossip.Member) {
	seen := map[string]bool{strings.ToLower(s.Config.NodeName.V): true}
	ours, _ := lists(s)
	for _, list := range ours {
		for _, server := range list.Servers() {
			if name := strings.ToLower(server.Name); !seen[name] && server.Addr != s.Network.Member() {
				servers, seen[name] = append(servers, server), true
			}
		}
	}
	return servers
}

func otherDatacenters(s agent.Start) (findings []finding.Finding) {
	ours, foreign := lists(s)
	peersIn := map[string][]string{}
	for _, list := range foreign {
		// An address that only the snapshot remembers may long since be a stranger's.
		if len(ours) == 0 || slices.Contains(s.Peers.Round.Others, list.From) {
			peersIn[list.Datacenter()] = append(peersIn[list.Datacenter()], list.From.String())
		}
	}
	own := s.Config.Datacenter
	for _, dc := range slices.Sorted(maps.Keys(peersIn)) {
		findings = append(findings, finding.Warn(finding.DatacenterMismatch,
			"Agents of different datacenters refuse each other. Correct the datacenter, or the join entry or DNS record that leads there; retry_join_wan links datacenters.",
			"this agent is in datacenter %s (%s), but the peer(s) at %s are in %.64q", own.V, cmp.Or(own.Source, "the default"), few(peersIn[dc]), dc).From(own.Source))
	}
	return findings
}

func severalBootstrap(s agent.Start) []finding.Finding {
	const hint = "Give every server the same bootstrap_expect, the number of servers, and no bootstrap."
	c, others := s.Config, otherServers(s)
	var electing []string
	for _, server := range others {
		if server.Tag("bootstrap") != "" {
			electing = append(electing, server.Name)
		}
	}
	expectsOne, source := c.Server.V && c.BootstrapExpect.V == 1, ""
	if expectsOne || c.Server.V && c.Bootstrap.V {
		electing, source = append([]string{"this server"}, electing...), cmp.Or(on(c.Bootstrap).Source, c.BootstrapExpect.Source)
	}
	switch listsServers := len(s.Joins.Gating()) >= 3 || max(s.LiteralOthers(), len(s.Peers.Round.Others)) >= 2; {
	case len(electing) > 1:
		return one(finding.Warn(finding.SeveralBootstrap, hint,
			"%s have bootstrap, or bootstrap_expect = 1: each will elect itself, and lead a cluster of its own", few(electing)).From(source))
	// With no server to ask, the others most likely have this one's settings.
	case expectsOne && listsServers && len(others) == 0 && !s.Disk.V.RaftState.V:
		return one(finding.Warn(finding.SeveralBootstrap, hint,
			"bootstrap_expect is 1, yet several servers are listed to join: if they have it too, each will elect itself").From(source))
	case source == "" || s.Disk.V.RaftState.V:
		return nil
	}
	if i := slices.IndexFunc(s.Peers.Answers.Views, hasLeader); i >= 0 {
		return one(finding.Warn(finding.SeveralBootstrap, "Remove bootstrap, or bootstrap_expect = 1: the cluster has formed already.",
			"this server has no raft state and will elect itself, though %.100s already has a leader", s.Peers.Answers.Views[i].Name).From(source))
	}
	return nil
}

func hasLeader(view agent.View) bool { return view.Leader.IsValid() }

// otherExpectations matter only before the first election. After it, a larger
// figure is how a cluster grows.
func otherExpectations(s agent.Start) []finding.Finding {
	own, views := s.Config.BootstrapExpect, s.Peers.Answers.Views
	var differing []string
	for _, server := range otherServers(s) {
		if s.ExpectsOtherThan(server) {
			differing = append(differing, fmt.Sprintf("%.80s has %.10s", server.Name, server.Tag("expect")))
		}
	}
	if len(differing) == 0 || len(views) == 0 || slices.ContainsFunc(views, hasLeader) {
		return nil
	}
	return one(finding.Warn(finding.ExpectMismatch, "Servers hold their first election only if they all expect the same number.",
		"bootstrap_expect is %d here, but %s", own.V, few(differing)).From(own.Source))
}

func split(s agent.Start) []finding.Finding {
	const hint = "`consul-init doctor` on a server says how to mend it. Do not join two clusters that both hold data. If one is another cluster, correct the join entry or DNS record."
	var sides []string
	followers := map[netip.AddrPort][]string{}
	for _, view := range s.Peers.Answers.Views {
		if hasLeader(view) {
			followers[view.Leader] = append(followers[view.Leader], view.Name)
		}
	}
	for _, leader := range slices.SortedFunc(maps.Keys(followers), netip.AddrPort.Compare) {
		sides = append(sides, fmt.Sprintf("%v for %s", leader, few(followers[leader])))
	}
	if len(sides) > 1 {
		return one(finding.Warn(finding.ClusterSplit, hint, "the peers have different leaders: %s", few(sides)))
	}
	sides = nil
	ours, _ := lists(s)
	for _, pool := range agent.SeparatePools(ours) {
		var names []string
		for _, m := range pool.Members {
			if m.Running() {
				names = append(names, m.Name)
			}
		}
		sides = append(sides, "["+few(names)+"]")
	}
	if len(sides) > 1 {
		return one(finding.Warn(finding.ClusterSplit, hint, "the peers do not know each other, and form separate groups: %s", strings.Join(sides, " and ")))
	}
	return nil
}

func blockedUDP(s agent.Start) []finding.Finding {
	if s.Peers.Answers.UDP != gossip.Absent {
		return nil
	}
	peer := s.Peers.Survey.List.V.From
	return one(finding.Warn(finding.UDPBlocked, fmt.Sprintf("Allow UDP port %d in both directions, in firewalls, security groups, network policies and port mappings.", peer.Port()),
		"peer %v answers on port %d over TCP, but never over UDP: probes will fail, and members will flap", peer.Addr(), peer.Port()))
}

// few keeps a peer's names from making a line of any length.
func few(names []string) string {
	const most = 5
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, fmt.Sprintf("%.200s", name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}
