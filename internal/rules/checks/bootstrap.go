package checks

import (
	"cmp"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// bootstrap judges the agent's part in forming the cluster.
func bootstrap(l agent.Local) []finding.Finding {
	settings := bootstrapSettings(l)
	if settings.Status == finding.StatusFail || settings.Status == finding.StatusSkip || !waitsToBeJoined(l) {
		return one(settings)
	}

	expect := l.Config.BootstrapExpect
	alone := finding.Warn(finding.NoPeers,
		"Give it -retry-join with the other servers. A seed that the others join can list its own address.",
		"bootstrap_expect is %d and there is nothing to join, so there is no leader until the others come: "+
			"somebody must join this server", expect.V).From(expect.Source)
	if isOK(settings) {
		return one(alone)
	}
	return []finding.Finding{settings, alone}
}

// waitsToBeJoined is true of a new server that needs other servers, and has no way to find them.
func waitsToBeJoined(l agent.Local) bool {
	isNew := !l.Disk.V.RaftState.V && len(l.Disk.V.Remembered.Peers) == 0
	return isNew && l.Config.BootstrapExpect.V >= 2 && joinsNothing(l)
}

// bootstrapSettings judges server, bootstrap and bootstrap_expect together.
func bootstrapSettings(l agent.Local) finding.Finding {
	c := l.Config
	expect := c.BootstrapExpect

	switch {
	case c.Server.Unknown || c.Bootstrap.Unknown || expect.Unknown:
		return onlyItsHostKnows("its part in forming the cluster", "")
	case expect.V < 0:
		return finding.Fail(finding.BootstrapConflict, "Give the number of servers.",
			"bootstrap_expect is %d", expect.V).From(expect.Source)
	case !c.Server.IsSet() && c.Incomplete():
		return configUnread()
	case c.Server.V:
		return serverBootstrap(c)
	}
	return clientBootstrap(c)
}

func clientBootstrap(c *agentconfig.Config) finding.Finding {
	const hint = "Add -server, or remove the setting from this client."
	expect := c.BootstrapExpect
	serverSource := cmp.Or(c.Server.Source, "the default")

	switch {
	case expect.V > 0:
		return finding.Fail(finding.BootstrapConflict, hint,
			"bootstrap_expect is %d (%s), but server is false (%s)",
			expect.V, expect.Source, serverSource).From(expect.Source)
	case c.Bootstrap.V:
		return finding.Fail(finding.BootstrapConflict, hint,
			"bootstrap is true (%s), but server is false (%s)",
			c.Bootstrap.Source, serverSource).From(c.Bootstrap.Source)
	}
	return finding.OK("a client has no part in it")
}

func serverBootstrap(c *agentconfig.Config) finding.Finding {
	expect := c.BootstrapExpect

	switch {
	case c.Bootstrap.V && expect.V > 1:
		return finding.Fail(finding.BootstrapConflict,
			"Remove bootstrap: with it, each server would form a cluster of its own.",
			"bootstrap (%s) and bootstrap_expect = %d (%s) exclude each other",
			c.Bootstrap.Source, expect.V, expect.Source).From(c.Bootstrap.Source)
	case c.Bootstrap.V || expect.V == 1:
		return finding.OK("this server can elect itself").From(cmp.Or(c.Bootstrap.Source, expect.Source))
	case expect.V == 0:
		return finding.OK("this server has no bootstrap setting, so it needs a cluster that others form")
	case expect.V%2 == 0:
		return finding.Warn(finding.EvenServers, "Run an odd number of servers: 3 or 5.",
			"%d servers, an even count, survive no more failures than %d", expect.V, expect.V-1).From(expect.Source)
	}
	return finding.OK("expects %d servers", expect.V).From(expect.Source)
}
