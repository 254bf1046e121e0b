package checks

import (
	"errors"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// joinEntries judges the entries as they are written, without a lookup.
func joinEntries(l agent.Local) []finding.Finding {
	if len(l.Joins) > dnswait.MaxPeers {
		firstTooMany := l.Joins[dnswait.MaxPeers]
		return one(finding.Fail(finding.TooManyPeers, "List the servers only, or pass --skip peers.",
			"%d join entries are more than the limit of %d", len(l.Joins), dnswait.MaxPeers).From(firstTooMany.Source))
	}

	findings := autoEncryptPeers(l)
	for _, join := range l.Joins {
		findings = append(findings, joinEntry(l, join)...)
	}

	switch {
	case len(l.Joins) == 0 && len(l.Config.Unread) > 0:
		return one(configUnread())
	case l.Notifies && joinsNothing(l):
		f := finding.Warn(finding.NeverReady,
			"Give it -retry-join, even with only its own address, or give the unit Type=exec.",
			"there is nothing to join, and Consul reports only a join, so systemd will never see it ready")
		return one(f.From("NOTIFY_SOCKET"))
	case len(l.Joins) == 0 && l.Config.AutoConfig.V:
		return finding.OrElse(findings, finding.OK("no peers are listed: the agent will ask for them through auto_config"))
	case len(l.Joins) == 0:
		return finding.OrElse(findings, finding.OK("no peers are listed, so there is nothing to wait for"))
	case !l.Policy.Asks && len(l.Joins.Gating()) > 0:
		return append(findings, peersNotLookedUp(l))
	}
	return findings
}

func joinEntry(l agent.Local, join agent.Join) []finding.Finding {
	isProvider := errors.Is(join.Err, dnswait.ErrProvider)
	switch {
	case isProvider && len(l.Joins.Gating()) == 0:
		f := hostNotSeen(l, "%v, so there is no gate and no handover", join.Err).From(join.Source)
		f.Hint = "To get both, install go-discover's discover, and give that entry to it too: " +
			"--peer 'exec=discover -q addrs provider=...'."
		return one(f)
	case isProvider || errors.Is(join.Err, agent.ErrJoinUnknown):
		return one(hostNotSeen(l, "%v", join.Err).From(join.Source))
	case errors.Is(join.Err, agent.ErrJoinTemplate):
		return one(finding.Fail(finding.PeerInvalid, `Correct it. A template looks like {{ GetInterfaceIP "eth0" }}.`,
			"%v", join.Err).From(join.Source))
	case join.Err != nil:
		return one(finding.Warn(finding.PeerInvalid, agent.EntryFix(join.Err),
			"%.80q can never be joined: %v", secret.Show(join.Text), join.Err).From(join.Source))
	case isHTTPOrRPCPort(l.Config, int(join.Peer.Port)):
		return one(finding.Warn(finding.PeerInvalid, "Agents join on the serf port, 8301 by default.",
			"%q has this agent's HTTP or RPC port", secret.Show(join.Text)).From(join.Source))
	}
	return nil
}

func isHTTPOrRPCPort(c *agentconfig.Config, port int) bool {
	if port == c.SerfLANPort.V {
		return false
	}
	return port == c.HTTP.Port.V || port == c.HTTPS.Port.V || port == c.ServerPort.V
}

func peersNotLookedUp(l agent.Local) finding.Finding {
	f := hostNotSeen(l, "%d peer(s) not looked up", len(l.Joins.Gating()))
	unknownHost := machine.AsUnknown(l.Ports.Err)
	if unknownHost != nil && !l.Network.Known {
		return f.From(unknownHost.Source)
	}
	return f
}

// joinsNothing is true if there is no join entry, and none can come from an unread file, auto_config or HCP.
func joinsNothing(l agent.Local) bool {
	c := l.Config
	settingsKnown := !c.Incomplete() && len(c.ArgumentProblems) == 0
	fetchesPeers := c.AutoConfig.V || c.Cloud.V != ""
	return len(l.Joins) == 0 && settingsKnown && !fetchesPeers
}

// autoEncryptPeers finds a client that has nobody to ask for its certificate, without which it does not start.
func autoEncryptPeers(l agent.Local) []finding.Finding {
	c := l.Config
	if !c.AutoEncrypt.V || c.Incomplete() || slices.ContainsFunc(l.Joins, isNameOrIPv4) {
		return nil
	}

	why := "cannot use an IPv6 address"
	if len(l.Joins) == 0 {
		why = "there are none"
	}
	f := finding.Warn(finding.PeerInvalid, "Give -retry-join a name or an IPv4 address of the servers.",
		"auto_encrypt has nobody to ask for a certificate: it asks the join entries, and %s", why)
	return one(f.From(c.AutoEncrypt.Source).KeepsOutIf(true))
}

func isNameOrIPv4(join agent.Join) bool {
	addr, isLiteral := join.Peer.Literal()
	return !isLiteral || addr.Addr().Is4()
}

// unusedPeers warns of --peer values that will never reach Consul.
func unusedPeers(l agent.Local) []finding.Finding {
	const hint = "Give -retry-join to Consul itself."
	switch {
	case l.AsksForHelp:
		return nil
	case len(l.Request.Programs) > 0 && l.Skips(agent.CheckPeers) && !l.Joins.UseProvider():
		return one(finding.Warn(finding.NoPeers, hint,
			"the program is not run, so the agent does not get its addresses").From("--peer"))
	case l.PassThrough && len(l.Request.Peers) > 0:
		return one(finding.Warn(finding.NoPeers, hint, "a -dev agent does not get the peers").From("--peer"))
	}
	return nil
}
