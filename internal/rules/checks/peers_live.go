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

// lookups reports the one round of lookups that a dry run makes. In a real start, the gate logs its own.
func lookups(s agent.Start) []finding.Finding {
	round := s.Peers.Round
	if s.Peers.Explained || len(round.Results) == 0 {
		return nil
	}
	if failed := failedLookups(s); len(failed) > 0 {
		return failed
	}

	source := sourceOfFirst(s, round)
	streak := s.Policy.Streak
	if streak.Waits && len(round.Others) < streak.Need && !fewPeersSuffice(s) {
		return one(finding.Warn(finding.TooFewPeers, "That is fine if the servers all join one seed. "+HintForTooFewPeers(round),
			"%d of the %d other agent(s) needed resolve: %v", len(round.Others), streak.Need, round).From(source))
	}
	return one(finding.OK("looked up %v", round).From(source))
}

// failedLookups gives one finding for the names that only a wildcard answers, and one for those that do not resolve.
func failedLookups(s agent.Start) []finding.Finding {
	var wildcards, unresolved dnswait.Round
	for _, result := range s.Peers.Round.Results {
		switch {
		case isWildcard(result):
			wildcards.Results = append(wildcards.Results, result)
		case result.Err != nil:
			unresolved.Results = append(unresolved.Results, result)
		}
	}

	var findings []finding.Finding
	if len(wildcards.Results) > 0 {
		findings = append(findings, finding.Warn(finding.PeerWildcard, HintForTooFewPeers(wildcards),
			"%v", wildcards).From(sourceOfFirst(s, wildcards)))
	}
	if len(unresolved.Results) > 0 {
		findings = append(findings, finding.Warn(finding.PeerUnresolved, HintForTooFewPeers(unresolved),
			"does not resolve: %v", unresolved).From(sourceOfFirst(s, unresolved)))
	}
	return findings
}

// sourceOfFirst returns the flag or file that lists the first peer of a round.
func sourceOfFirst(s agent.Start, round dnswait.Round) string {
	return s.Joins.SourceOf(round.Results[0].Peer)
}

// fewPeersSuffice is true if the servers are in one pool already, or all join one seed.
func fewPeersSuffice(s agent.Start) bool {
	survey := s.Peers.Survey
	switch {
	case s.Policy.Streak.NeedIsUsers:
		return false
	case survey != nil && len(survey.List.V.Servers()) >= s.Policy.Streak.Need:
		return true
	}
	return joinsOneSeed(s)
}

// joinsOneSeed is true if the only join entry stands for one server, which may be the agent itself.
func joinsOneSeed(s agent.Start) bool {
	results := s.Peers.Round.Results
	if len(results) != 1 {
		return false
	}
	seed := results[0]
	if !seed.Self {
		return len(seed.Others) == 1
	}
	if len(seed.Others) > 0 {
		return false
	}

	// The entry gives only this agent. If it is the agent's own name, the agent is the seed.
	// Any other name may stand for all the servers, and would then split a new cluster.
	seedHost, _, _ := strings.Cut(seed.Peer.Host, ".")
	ownHost, _, _ := strings.Cut(s.Config.NodeName.V, ".")
	return strings.EqualFold(seedHost, ownHost) || s.Disk.V.RaftState.V
}

// HintForTooFewPeers says what to do about a round that gave too few peers.
func HintForTooFewPeers(round dnswait.Round) string {
	switch {
	case slices.ContainsFunc(round.Results, isWildcard):
		return "Write the peer's full name, ending in a dot, or take that domain off the search list."
	case slices.ContainsFunc(round.Results, isFromProgram):
		return "Run the program by hand as the agent's user: it must print the servers' IP addresses and exit with 0. " +
			"Check that they are being started."
	}
	return "Check the name, and that the peers are being started. In Kubernetes the StatefulSet needs " +
		"podManagementPolicy: Parallel, and its headless Service publishNotReadyAddresses: true."
}

// isWildcard reports whether only a catch-all search domain answered for a name.
func isWildcard(result dnswait.Result) bool {
	_, ok := errors.AsType[*dnswait.WildcardError](result.Err)
	return ok
}

func isFromProgram(result dnswait.Result) bool {
	return strings.HasPrefix(result.Peer.Host, discover.ProgramPrefix)
}
