package bootstrap

import (
	"errors"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agentconfig"
)

const wildcardHint = "Write the peer's full name, ending in a dot, or take that domain off the search list."

// peerFindings looks at the join entries as they are written.
func peerFindings(a *agent) (findings []Finding) {
	if len(a.joins) > dnswait.MaxPeers {
		return []Finding{fail("List the servers only, or pass --skip peers.",
			"%d join entries are more than the limit of %d", len(a.joins), dnswait.MaxPeers).from(a.joins[dnswait.MaxPeers].source)}
	}
	c := a.config
	for _, entry := range a.joins {
		shown, port := agentconfig.Show(entry.text), int(entry.peer.Port)
		switch {
		case isProvider(entry.err), errors.Is(entry.err, errTemplateOffline):
			findings = append(findings, skip("%v", entry.err).from(entry.source))
		case entry.err != nil:
			findings = append(findings, warn(entryFix(entry.err), "%.80q can never be joined: %v", shown, entry.err).from(entry.source))
		case port != c.SerfLANPort.V && slices.Contains([]int{c.HTTP.Port.V, c.HTTPS.Port.V, c.ServerPort.V}, port):
			findings = append(findings, warn("Agents join on the serf port, 8301 by default.",
				"%q has this agent's HTTP or RPC port", shown).from(entry.source))
		}
	}
	switch {
	case len(a.joins) == 0:
		return []Finding{ok("no peers are listed, so there is nothing to wait for")}
	case a.opts.Offline && len(a.gatePeers()) > 0:
		return append(findings, skip("%d peer(s) not looked up", len(a.gatePeers())).from("--offline"))
	}
	return findings
}

// lookupFindings reports a dry run's one round. A gate has told its own story.
func lookupFindings(a *agent) (findings []Finding) {
	if a.purpose != forCheck || len(a.round.Results) == 0 {
		return nil
	}
	var missing, wildcards dnswait.Round
	for _, result := range a.round.Results {
		if isWildcard(result) {
			wildcards.Results = append(wildcards.Results, result)
		} else if result.Err != nil {
			missing.Results = append(missing.Results, result)
		}
	}
	if len(wildcards.Results) > 0 {
		findings = append(findings, warn(wildcardHint, "%v", wildcards).from(a.sourceOf(wildcards.Results[0].Peer)))
	}
	if len(missing.Results) > 0 {
		findings = append(findings, warn(headlessHint, "does not resolve: %v", missing).from(a.sourceOf(missing.Results[0].Peer)))
	}
	source := a.sourceOf(a.round.Results[0].Peer)
	if p := a.policy(); len(findings) == 0 && a.mustWait(p) && len(a.round.Others) < p.need {
		return []Finding{warn("That is fine for a seed name or a ClusterIP, after a wait of 20 s. "+headlessHint,
			"%d of the %d other agent(s) needed resolve: %v", len(a.round.Others), p.need, a.round).from(source)}
	}
	return orElse(findings, ok("%v", a.round).from(source))
}

func isWildcard(result dnswait.Result) bool {
	_, is := errors.AsType[*dnswait.WildcardError](result.Err)
	return is
}

func (a *agent) sourceOf(peer dnswait.Peer) string {
	return a.joins[slices.IndexFunc(a.joins, func(entry joinEntry) bool { return entry.peer == peer })].source
}
