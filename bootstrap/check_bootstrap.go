package bootstrap

import (
	"cmp"
	"slices"
)

func bootstrapFindings(a *agent) []Finding { return []Finding{a.bootstrapFinding()} }

func (a *agent) bootstrapFinding() Finding {
	server, bootstrap, expect := a.config.Server, a.config.Bootstrap, a.config.BootstrapExpect
	const serversOnly = "Add -server, or remove the setting from this client."
	notServer := cmp.Or(server.Source, "the default")
	switch {
	case expect.V < 0:
		return fail("Give the number of servers.", "bootstrap_expect is %d", expect.V).from(expect.Source)
	case !server.IsSet() && a.config.Incomplete():
		return skip("could not check: the config could not be read")
	case !server.V && expect.V > 0:
		return fail(serversOnly, "bootstrap_expect is %d (%s), but server is false (%s)", expect.V, expect.Source, notServer).from(expect.Source)
	case !server.V && bootstrap.V:
		return fail(serversOnly, "bootstrap is true (%s), but server is false (%s)", bootstrap.Source, notServer).from(bootstrap.Source)
	case !server.V:
		return ok("a client has no part in it")
	case bootstrap.V && expect.V > 1:
		return fail("Remove bootstrap: with it, each server would form a cluster of its own.",
			"bootstrap (%s) and bootstrap_expect = %d (%s) exclude each other", bootstrap.Source, expect.V, expect.Source).from(bootstrap.Source)
	case bootstrap.V || expect.V == 1:
		return ok("this server can elect itself").from(cmp.Or(bootstrap.Source, expect.Source))
	case expect.V == 0:
		return ok("this server joins a cluster that others form")
	case expect.V%2 == 0:
		return warn("Run an odd number of servers: 3 or 5.",
			"%d servers, an even count, survive no more failures than %d", expect.V, expect.V-1).from(expect.Source)
	case a.listsTooFewServers():
		return warn("List every server, unless they all join one seed.",
			"bootstrap_expect is %d, but only %d other server(s) are listed", expect.V, a.literalOthers()).from(expect.Source)
	}
	return ok("expects %d servers", expect.V).from(expect.Source)
}

// listsTooFewServers judges addresses only: one name can stand for any number.
func (a *agent) listsTooFewServers() bool {
	peers := a.gatePeers()
	return len(peers) > 0 && !slices.ContainsFunc(peers, isName) && !a.usesProvider() && !a.disk.raftState &&
		a.literalOthers() < a.config.BootstrapExpect.V-1
}
