package lint

import "slices"

// cluster is the agents that their join names connect.
type cluster struct {
	// all holds every agent. members leaves out the -dev agents, and servers the clients too.
	all, members, servers []*member
	// mayHaveMoreServers says that servers which the input does not show may belong to it.
	mayHaveMoreServers bool
	// hasHiddenSettings says that an agent has settings that are not in the input. Such settings
	// seldom add servers, so the rules still apply, but they warn where they would fail.
	hasHiddenSettings bool
}

// noteUnknowns records what a member leaves unknown about the cluster's servers.
func (c *cluster) noteUnknowns(m *member, inOpenScope bool) {
	server := m.Config.Server
	switch {
	case m.PassThrough || server.Unknown:
		c.mayHaveMoreServers = true
	case server.V:
		awaitsOthers := m.workload.Exposed && !m.joinsOthers()
		countIsUnknown := m.launch.Maybe || m.workload.Replicas < 0
		c.mayHaveMoreServers = c.mayHaveMoreServers || inOpenScope || awaitsOthers || countIsUnknown
		c.hasHiddenSettings = c.hasHiddenSettings || m.hasHiddenSettings()
	case !server.IsSet() && len(m.Config.Unread) > 0: // a file that was not read may make it a server
		c.hasHiddenSettings = true
	}
}

func (c *cluster) add(m *member) {
	if m.workload.Replicas == 0 {
		return
	}
	c.all = append(c.all, m)
	if !m.PassThrough {
		c.members = append(c.members, m)
	}
	if m.isServer() {
		c.servers = append(c.servers, m)
	}
}

// size counts the servers' replicas.
func (c *cluster) size() (count int) {
	for _, m := range c.servers {
		count += max(m.workload.Replicas, 1)
	}
	return count
}

// needsQuorum reports whether the first election waits for several servers, all of which must be in the input.
func (c *cluster) needsQuorum() bool {
	mayElectItself := func(m *member) bool { return m.electsItself() || m.bootstrapIsUnknown() }
	if c.mayHaveMoreServers || slices.ContainsFunc(c.servers, mayElectItself) {
		return false
	}
	return slices.ContainsFunc(c.servers, func(m *member) bool { return m.Config.BootstrapExpect.V > 1 })
}

// neverElects reports whether it is certain that no server starts a first election.
func (c *cluster) neverElects() bool {
	mayBootstrap := func(m *member) bool {
		return m.Config.Bootstrap.V || m.Config.BootstrapExpect.V != 0 || m.bootstrapIsUnknown()
	}
	return !c.mayHaveMoreServers && !c.hasHiddenSettings && !slices.ContainsFunc(c.servers, mayBootstrap)
}
