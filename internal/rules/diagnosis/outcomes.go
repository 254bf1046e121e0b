package diagnosis

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// outcomes is empty if none was tried.
func (v view) outcomes() []outcome.Result {
	if v.Trials == nil {
		return []outcome.Result{} // JSON has [] and not null
	}
	return outcome.Judge(outcome.Facts{
		Agent:  *v.self.Settings,
		Pool:   v.poolFacts(),
		Raft:   v.raftFacts(),
		WAN:    v.wanFacts(),
		Trials: *v.Trials,
	})
}

// withOutcomes makes sure that an outcome which failed ends in a failure: that of the rule which
// names its cause, or else its own.
func withOutcomes(ofRules []Conclusion, results []outcome.Result, standard finding.Standard) []Conclusion {
	conclusions := slices.Clone(ofRules)
	for _, result := range results {
		cause := slices.IndexFunc(ofRules, func(c Conclusion) bool { return result.IsExplainedBy(c.Finding) })
		if cause >= 0 {
			conclusions[cause].Finding = ofRules[cause].FatalIf(true)
			continue
		}
		for _, f := range result.Findings {
			conclusions = append(conclusions, Conclusion{Finding: f})
		}

		// Otherwise the outcome's own line says enough.
		if result.Lacking && standard.FailUnchecked {
			f := finding.Unchecked("the outcome: %s", result.Message)
			conclusions = append(conclusions, Conclusion{Finding: finding.OfCluster(string(result.Name), f)[0]})
		}
	}
	return conclusions
}

func (v view) poolFacts() outcome.Pool {
	pool := outcome.Pool{
		Alive:        v.self.Alive,
		Addr:         v.self.Addr,
		Waiting:      v.self.waits(),
		Others:       v.self.LiveMembers - 1,
		Servers:      len(where(v.self.Servers, func(m Member) bool { return m.Alive })),
		ReachedBy:    slices.Sorted(slices.Values(each(v.self.Route.From, sanitized))),
		NotReachedBy: slices.Sorted(slices.Values(each(v.self.Route.NotFrom, sanitized))),
	}
	for _, server := range where(v.servers, v.self.knows) {
		if other := server.Namesake; other != nil && other.Alive && other.Addr != v.self.Addr {
			pool.HeldAt = other.Addr
		}
	}
	return pool
}

func (v view) raftFacts() outcome.Raft {
	if v.Stage != Running {
		return outcome.Raft{}
	}
	raft := outcome.Raft{Leaderless: v.surelyLeaderless()}
	for _, leader := range where(each(v.sides, v.leaderOf), netip.AddrPort.IsValid) {
		raft.Leaders = append(raft.Leaders, v.serverAt(leader).name())
	}
	raft.Leaders = slices.Compact(raft.Leaders)

	// The rule is skipped once a cause is known, but the count holds all the same.
	if v.leader.IsValid() {
		raft.Tolerance = faultTolerance(v)[0].Finding
		raft.ToleranceKnown = len(v.peers()) > 0 && len(v.voterHealth().unknown) == 0
	}
	return raft
}

func (v view) wanFacts() outcome.WAN {
	var wan outcome.WAN
	for _, name := range v.WAN.Names {
		if len(name.Addrs) == 0 {
			wan.Unknown = append(wan.Unknown, name.Entry)
		}
	}
	for _, peer := range v.WAN.Peers {
		switch {
		case peer.Reach == Answers && !peer.IsLAN:
			wan.Answering = append(wan.Answering, outcome.WANPeer{Addr: peer.Addr, Datacenters: each(peer.Datacenters, sanitized)})
		case !v.isKnownServer(peer.Addr):
			wan.Unknown = append(wan.Unknown, peer.Addr.String())
		}
	}
	for _, server := range v.WAN.Servers {
		isSame := func(a ObservedAgent) bool { return a.ID == server.ID || a.Addr.Addr() == server.Addr.Addr() }
		if server.Alive && server.Datacenter == v.self.Datacenter && !slices.ContainsFunc(v.Agents, isSame) {
			wan.Namesakes = append(wan.Namesakes, server.label())
		}
	}
	return wan
}

// isKnownServer reports whether a WAN address stands for no further datacenter.
func (v view) isKnownServer(addr netip.AddrPort) bool {
	if slices.ContainsFunc(v.WAN.Servers, func(m Member) bool { return m.Addr == addr }) {
		return true
	}
	isOurs := func(a ObservedAgent) bool {
		return a.Server && a.Datacenter == v.datacenter && a.Addr.Addr() == addr.Addr()
	}
	return int(addr.Port()) == v.config.SerfWANPort.V && slices.ContainsFunc(v.Agents, isOurs)
}
