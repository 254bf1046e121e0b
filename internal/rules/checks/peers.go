package checks

import (
	"errors"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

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

func unusedPeers(l agent.Local) []finding.Finding {
	if len(l.Request.Programs) > 0 && l.Skips(agent.CheckPeers) && !l.Joins.UseProvider() && !l.AsksForHelp {
		return one(finding.Warn(finding.NoPeers, "Give -retry-join to Consul itself.", "the program is not run, so the agent does not get its addresses").From("--peer"))
	}
	if !l.PassThrough || l.AsksForHelp || len(l.Request.Peers) == 0 {
		return nil
	}
	return one(finding.Warn(finding.NoPeers, "Give -retry-join to Consul itself.", "a -dev agent does not get the peers").From("--peer"))
}

// autoEncryptPeers finds a client that has nobody to ask for its certificate, without which it does not start.
func autoEncryptPeers(l agent.Local) []finding.Finding {
	usable := func(j agent.Join) bool {
		addr, literal := j.Peer.Literal()
		return !literal || addr.Addr().Is4()
	}
	if c := l.Config; !c.AutoEncrypt.V || c.Incomplete() || slices.ContainsFunc(l.Joins, usable) {
		return nil
	}
	why := "cannot use an IPv6 address"
	if len(l.Joins) == 0 {
		why = "there are none"
	}
	return one(finding.Warn(finding.PeerInvalid, "Give -retry-join a name or an IPv4 address of the servers.",
		"auto_encrypt has nobody to ask for a certificate: it asks the join entries, and %s", why).From(l.Config.AutoEncrypt.Source))
}
