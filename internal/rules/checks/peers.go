package checks

import (
	"errors"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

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

// joinEntries looks at the entries as they are written.
func joinEntries(l agent.Local) (findings []finding.Finding) {
	if len(l.Joins) > dnswait.MaxPeers {
		return one(finding.Fail(finding.TooManyPeers, "List the servers only, or pass --skip peers.",
			"%d join entries are more than the limit of %d", len(l.Joins), dnswait.MaxPeers).From(l.Joins[dnswait.MaxPeers].Source))
	}
	c, findings := l.Config, autoEncryptPeers(l)
	for _, join := range l.Joins {
		shown, port := secret.Show(join.Text), int(join.Peer.Port)
		switch {
		case errors.Is(join.Err, dnswait.ErrProvider) && len(l.Joins.Gating()) == 0:
			f := finding.Skip("%v, so there is no gate and no handover", join.Err).From(join.Source)
			f.Hint = "To get both, install go-discover's discover, and give that entry to it too: --peer 'exec=discover -q addrs provider=...'."
			findings = append(findings, f)
		case errors.Is(join.Err, dnswait.ErrProvider), errors.Is(join.Err, agent.ErrJoinUnknown):
			findings = append(findings, finding.Skip("%v", join.Err).From(join.Source))
		case errors.Is(join.Err, agent.ErrJoinTemplate):
			findings = append(findings, finding.Fail(finding.PeerInvalid, `Correct it. A template looks like {{ GetInterfaceIP "eth0" }}.`, "%v", join.Err).From(join.Source))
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
	case l.Notifies && joinsNothing(l):
		return one(finding.Warn(finding.NeverReady, "Give it -retry-join, even with only its own address, or give the unit Type=simple.",
			"there is nothing to join, and Consul reports only a join, so systemd will never see it ready").From("NOTIFY_SOCKET"))
	case len(l.Joins) == 0:
		return finding.OrElse(findings, finding.OK("no peers are listed, so there is nothing to wait for"))
	case !l.Policy.Asks && gating > 0:
		skipped := finding.Skip("%d peer(s) not looked up", gating)
		if unknown := machine.AsUnknown(l.Ports.Err); unknown != nil && !l.Network.Known {
			skipped = skipped.From(unknown.Source)
		}
		return append(findings, skipped)
	}
	return findings
}

// joinsNothing is false if peers may come from an unread file, auto_config or HCP.
func joinsNothing(l agent.Local) bool {
	c := l.Config
	return len(l.Joins) == 0 && !c.Incomplete() && len(c.ArgumentProblems) == 0 && !c.AutoConfig.V && c.Cloud.V == ""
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

// isWildcard reports whether only a catch-all search domain answered for a name.
func isWildcard(result dnswait.Result) bool {
	_, is := errors.AsType[*dnswait.WildcardError](result.Err)
	return is
}

func unusedPeers(l agent.Local) []finding.Finding {
	if len(l.Request.Programs) > 0 && l.Skips(agent.CheckPeers) && !l.Joins.UseProvider() && !l.AsksForHelp {
		return one(finding.Warn(finding.NoPeers, "Give -retry-join to Consul itself.", "the program is not run, so the agent does not get its addresses").From("--peer"))
	}
	if !l.PassThrough || l.AsksForHelp || len(l.Request.Peers) == 0 {
		return nil
	}
	return one(finding.Warn(finding.NoPeers, "Give -retry-join to Consul itself.", "a -dev agent does not get the peers").From("--peer"))
}
