package checks

import (
	"errors"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// lookups reports a dry run's one round.
func lookups(s agent.Start) (findings []finding.Finding) {
	round := s.Peers.Round
	if s.Peers.Explained || len(round.Results) == 0 {
		return nil
	}
	var missing, wildcards dnswait.Round
	for _, result := range round.Results {
		if isWildcard(result) {
			wildcards.Results = append(wildcards.Results, result)
		} else if result.Err != nil {
			missing.Results = append(missing.Results, result)
		}
	}
	sourceOf := func(r dnswait.Round) string { return s.Joins.SourceOf(r.Results[0].Peer) }
	if len(wildcards.Results) > 0 {
		findings = append(findings, finding.Warn(finding.PeerWildcard, HintFor(wildcards), "%v", wildcards).From(sourceOf(wildcards)))
	}
	if len(missing.Results) > 0 {
		findings = append(findings, finding.Warn(finding.PeerUnresolved, HintFor(missing), "does not resolve: %v", missing).From(sourceOf(missing)))
	}
	if len(findings) == 0 && s.Policy.Streak.Waits && len(round.Others) < s.Policy.Streak.Need && !needsNoMore(s) {
		return one(finding.Warn(finding.TooFewPeers, "That is fine if the servers all join one seed. "+HintFor(round),
			"%d of the %d other agent(s) needed resolve: %v", len(round.Others), s.Policy.Streak.Need, round).From(sourceOf(round)))
	}
	return finding.OrElse(findings, finding.OK("%v", round).From(sourceOf(round)))
}

// needsNoMore is true where few addresses are no fault: the servers all join one
// seed, or are in one pool already.
func needsNoMore(s agent.Start) bool {
	if survey := s.Peers.Survey; survey != nil && len(survey.List.V.Servers()) >= s.Policy.Streak.Need && !s.Policy.Streak.NeedIsUsers {
		return true
	}
	results := s.Peers.Round.Results
	if len(results) != 1 || s.Policy.Streak.NeedIsUsers {
		return false
	}
	if seed := results[0]; !seed.Self {
		return len(seed.Others) == 1
	}
	// A name for all servers that gives only this one would split a new cluster. Its own name makes it the seed.
	host, _, _ := strings.Cut(results[0].Peer.Host, ".")
	own, _, _ := strings.Cut(s.Config.NodeName.V, ".")
	return len(results[0].Others) == 0 && (strings.EqualFold(host, own) || s.Disk.V.RaftState.V)
}

// HintFor says what to do about a round that gave too few peers.
func HintFor(round dnswait.Round) string {
	switch {
	case slices.ContainsFunc(round.Results, isWildcard):
		return "Write the peer's full name, ending in a dot, or take that domain off the search list."
	case slices.ContainsFunc(round.Results, func(r dnswait.Result) bool { return strings.HasPrefix(r.Peer.Host, discover.ProgramPrefix) }):
		return "Run the program by hand as the agent's user: it must print the servers' IP addresses and exit with 0. Check that they are being started."
	}
	return "Check the name, and that the peers are being started. In Kubernetes the StatefulSet needs " +
		"podManagementPolicy: Parallel, and its headless Service publishNotReadyAddresses: true."
}

// isWildcard reports whether only a catch-all search domain answered for a name.
func isWildcard(result dnswait.Result) bool {
	_, is := errors.AsType[*dnswait.WildcardError](result.Err)
	return is
}
