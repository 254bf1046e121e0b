package agent

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulcli"
)

// Consul is what the real binary said. The zero value means that it was not asked.
type Consul struct {
	Version consulcli.Version
	// Validation holds the words with which `consul validate` refuses the
	// settings, or none if it accepts them.
	Validation *Fact[string]
}

// IsImplied is true of the one listener that only newer servers open without being told to.
func IsImplied(l agentconfig.Listener) bool {
	return l.Name == agentconfig.GRPCTLS && l.PortFrom == ""
}

// Opens is false for a listener that this Consul is too old to have.
func (c Consul) Opens(l agentconfig.Listener) bool {
	return !IsImplied(l) || !c.Version.Before(1, 14)
}

// DependsOnVersion reports whether the agent has a fault only with some versions
// of Consul. Only then is it worth starting the binary to ask.
func (f Facts) DependsOnVersion() bool {
	if f.HandsOff() || !f.Network.Known || f.AlreadyRunning() {
		return false
	}
	impliedIsBusy := slices.ContainsFunc(f.Ports.V.Busy, IsImplied)
	impliedCollides := slices.ContainsFunc(f.Collisions(), func(pair [2]agentconfig.Listener) bool {
		return IsImplied(pair[1])
	})
	hasFileFault := len(f.Unwritable) > 0 || len(f.Config.Ignored) > 0
	return f.Disk.V.OnlyInWAL || hasFileFault || impliedIsBusy || impliedCollides || f.TokenIsForRecovery()
}
