package checks

import (
	"cmp"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func bootstrap(l agent.Local) []finding.Finding {
	f, expect := bootstrapFinding(l), l.Config.BootstrapExpect
	isNew := !l.Disk.V.RaftState.V && len(l.Disk.V.Memory.Peers) == 0
	if f.Status == finding.StatusFail || f.Status == finding.StatusSkip || expect.V < 2 || !isNew || !joinsNothing(l) {
		return one(f)
	}
	alone := finding.Warn(finding.NoPeers, "Give it -retry-join with the other servers. A seed that the others join can list its own address.",
		"bootstrap_expect is %d and there is nothing to join, so there is no leader until the others come: somebody must join this server", expect.V).From(expect.Source)
	if f.Status == finding.StatusOK {
		return one(alone)
	}
	return []finding.Finding{f, alone}
}

func bootstrapFinding(l agent.Local) finding.Finding {
	server, bootstrap, expect := l.Config.Server, l.Config.Bootstrap, l.Config.BootstrapExpect
	const serversOnly = "Add -server, or remove the setting from this client."
	notServer := cmp.Or(server.Source, "the default")
	switch {
	case server.Unknown || bootstrap.Unknown || expect.Unknown:
		return onlyItsHostKnows("its part in forming the cluster", "")
	case expect.V < 0:
		return finding.Fail(finding.BootstrapConflict, "Give the number of servers.", "bootstrap_expect is %d", expect.V).From(expect.Source)
	case !server.IsSet() && l.Config.Incomplete():
		return configUnread()
	case !server.V && expect.V > 0:
		return finding.Fail(finding.BootstrapConflict, serversOnly,
			"bootstrap_expect is %d (%s), but server is false (%s)", expect.V, expect.Source, notServer).From(expect.Source)
	case !server.V && bootstrap.V:
		return finding.Fail(finding.BootstrapConflict, serversOnly,
			"bootstrap is true (%s), but server is false (%s)", bootstrap.Source, notServer).From(bootstrap.Source)
	case !server.V:
		return finding.OK("a client has no part in it")
	case bootstrap.V && expect.V > 1:
		return finding.Fail(finding.BootstrapConflict, "Remove bootstrap: with it, each server would form a cluster of its own.",
			"bootstrap (%s) and bootstrap_expect = %d (%s) exclude each other", bootstrap.Source, expect.V, expect.Source).From(bootstrap.Source)
	case bootstrap.V || expect.V == 1:
		return finding.OK("this server can elect itself").From(cmp.Or(bootstrap.Source, expect.Source))
	case expect.V == 0:
		return finding.OK("this server joins a cluster that others form")
	case expect.V%2 == 0:
		return finding.Warn(finding.EvenServers, "Run an odd number of servers: 3 or 5.",
			"%d servers, an even count, survive no more failures than %d", expect.V, expect.V-1).From(expect.Source)
	}
	return finding.OK("expects %d servers", expect.V).From(expect.Source)
}
