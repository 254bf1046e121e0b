package lint

import (
	"net/netip"

	"github.com/consul-init/consul-init/internal/lint/launch"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// member is an agent of a workload, with what the ordinary checks know of it.
type member struct {
	agent.Local
	workload        *workload.Workload
	launch          launch.Invocation
	joins, wanJoins []join
	// isJoined says that a join entry of another agent leads to it.
	isJoined bool
}

// isServer also goes by the settings that only a server may have, since the config that says so may be hidden.
func (m *member) isServer() bool {
	c := m.Config
	switch {
	case m.PassThrough:
		return false
	case c.Server.IsSet() || !c.Incomplete():
		return c.Server.V
	}
	return c.Bootstrap.V || c.BootstrapExpect.V > 0 || c.BootstrapExpect.Unknown
}

// isReplicated reports whether the workload runs this agent more than once.
func (m *member) isReplicated() bool {
	if m.launch.Maybe {
		return false
	}
	return m.workload.Replicas > 1 || m.workload.Replicas == workload.OnEveryNode
}

// hasHiddenSettings reports whether the agent may have settings that the input does not show.
func (m *member) hasHiddenSettings() bool {
	// Unlike Consul, consul-init takes its settings from variables too.
	hasHiddenVariables := m.launch.Env.Incomplete && m.launch.Init != ""
	return m.Config.Incomplete() || hasHiddenVariables
}

func (m *member) bootstrapIsUnknown() bool {
	return m.Config.Bootstrap.Unknown || m.Config.BootstrapExpect.Unknown
}

func (m *member) electsItself() bool { return m.Config.Bootstrap.V || m.Config.BootstrapExpect.V == 1 }

// bindAddr returns the address that gossip listens on. It is invalid if the input does not write it out.
func (m *member) bindAddr() netip.Addr { return m.Network.Serf.Addr() }

func (m *member) mayListenOn(port int) bool {
	isWANPort := m.isServer() && m.Config.SerfWANPort.V == port
	return m.Config.SerfLANPort.V == port || isWANPort
}
