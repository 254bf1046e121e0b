package checks

import (
	"errors"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/finding"
	"github.com/consul-init/consul-init/internal/machine"
)

// What to do about names that give no peers. The gate ends with the same words.
const (
	WildcardHint = "Write the peer's full name, ending in a dot, or take that domain off the search list."
	HeadlessHint = "Check the name, and that the peers are being started. In Kubernetes the StatefulSet needs " +
		"podManagementPolicy: Parallel, and its headless Service publishNotReadyAddresses: true."
)

// joinEntries looks at the entries as they are written.
func joinEntries(l agent.Local) (findings []finding.Finding) {
	if len(l.Joins) > dnswait.MaxPeers {
		return one(finding.Fail(finding.TooManyPeers, "List the servers only, or pass --skip peers.",
			"%d join entries are more than the limit of %d", len(l.Joins), dnswait.MaxPeers).From(l.Joins[dnswait.MaxPeers].Source))
	}
	c := l.Config
	for _, join := range l.Joins {
		shown, port := agentconfig.Show(join.Text), int(join.Peer.Port)
		switch {
		case errors.Is(join.Err, dnswait.ErrProvider), errors.Is(join.Err, agent.ErrJoinUnknown):
			findings = append(findings, finding.Skip("%v", join.Err).From(join.Source))
		case join.Err != nil:
			findings = append(findings, finding.Warn(finding.PeerInvalid, agent.EntryFix(join.Err),
				"%.80q can never be joined: %v", shown, join.Err).From(join.Source))
		case port != c.SerfLANPort.V && slices.Contains([]int{c.HTTP.Port.V, c.HTTPS.Port.V, c.ServerPort.V}, port):
			findings = append(findings, finding.Warn(finding.PeerInvalid, "Agents join on the serf port, 8301 by default.",
				"%q has this agent's HTTP or RPC port", shown).From(join.Source))
		}
	}
	switch gating := len(l.Joins.Gating()); {
	case len(l.Joins) == 0 && len(c.Unread) > 0:
		return one(configUnread())
	case len(l.Joins) == 0:
		return one(finding.OK("no peers are listed, so there is nothing to wait for"))
	case !l.Policy.Asks && gating > 0:
		skipped := finding.Skip("%d peer(s) not looked up", gating)
		if unknown := machine.AsUnknown(l.Ports.Err); unknown != nil && !l.Network.Known {
			skipped = skipped.From(unknown.Source)
		}
		return append(findings, skipped)
	}
	return findings
}

// lookups reports a dry run's one round.
func lookups(s agent.Start) (findings []finding.Finding) {
	round := s.Peers.Round
	if s.Peers.Explained || len(round.Results) == 0 {
		return nil
	}
	var missing, wildcards dnswait.Round
	for _, result := range round.Results {
		if IsWildcard(result) {
			wildcards.Results = append(wildcards.Results, result)
		} else if result.Err != nil {
			missing.Results = append(missing.Results, result)
		}
	}
	sourceOf := func(r dnswait.Round) string { return s.Joins.SourceOf(r.Results[0].Peer) }
	if len(wildcards.Results) > 0 {
		findings = append(findings, finding.Warn(finding.PeerWildcard, WildcardHint, "%v", wildcards).From(sourceOf(wildcards)))
	}
	if len(missing.Results) > 0 {
		findings = append(findings, finding.Warn(finding.PeerUnresolved, HeadlessHint, "does not resolve: %v", missing).From(sourceOf(missing)))
	}
	if len(findings) == 0 && s.Policy.Waits && len(round.Others) < s.Policy.Need {
		return one(finding.Warn(finding.TooFewPeers, "That is fine for a seed name or a ClusterIP, after a wait of 20 s. "+HeadlessHint,
			"%d of the %d other agent(s) needed resolve: %v", len(round.Others), s.Policy.Need, round).From(sourceOf(round)))
	}
	return finding.OrElse(findings, finding.OK("%v", round).From(sourceOf(round)))
}

// IsWildcard reports whether only a catch-all search domain answered for a name.
func IsWildcard(result dnswait.Result) bool {
	_, is := errors.AsType[*dnswait.WildcardError](result.Err)
	return is
}
