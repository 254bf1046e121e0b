package agent

import (
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulcli"
)

// Fact is a value, or the reason why it is not known.
type Fact[T any] struct {
	V   T
	Err error
}

// Known reports whether V holds.
func (f Fact[T]) Known() bool { return f.Err == nil }

// FactOf takes the results of a function that reads something.
func FactOf[T any](value T, err error) Fact[T] { return Fact[T]{V: value, Err: err} }

// Facts are all that the agent's host tells of it.
type Facts struct {
	Request Request
	Command consulcli.Command
	// Misspelt are the variables that nearly name one of the Request's settings.
	Misspelt []agentconfig.Misspelling
	// PassThrough is set for -help, and for a -dev agent, which gets nothing but the gossip key.
	PassThrough bool
	AsksForHelp bool

	Config          *agentconfig.Config
	Network         agentconfig.Network
	Ports           Fact[Ports]
	Joins, WANJoins Joins
	// OwnKey is the key that was given to consul-init, and goes into the generated config.
	OwnKey GivenKey
	Disk   Fact[Disk]
	Out    Output
	TLS    TLS
	// Unwritable are the log and PID files that Consul could not create.
	Unwritable []UnwritableFile
	// LacksSyslog means that the agent is to log to a syslog, and the host has none.
	LacksSyslog bool
	// Notifies means that systemd waits to hear that the agent is ready.
	Notifies bool
	// UnderSystemd means that a unit starts the agent.
	UnderSystemd bool
	// IntroToken is nil unless the agent needs a JWT for auto_config.
	IntroToken *IntroToken
	// StoredServices are the IDs of those in the data directory. They are read only if a check of the config needs one.
	StoredServices Fact[[]string]
	// Consul is what the real binary said, if it was asked.
	Consul Consul
	// UID is the agent's user, or -1.
	UID int
	// Replaces is the PID of the running agent whose restart is judged, or 0. What it holds counts as free.
	Replaces int
	// BootID is the kernel's, or empty.
	BootID string
	// HostBasedID is the node ID that Consul would make from this host. It is empty unless the config asks for such an ID.
	HostBasedID string
	// RandomID is a fresh node ID, in case the agent needs one.
	RandomID string
	Now      time.Time
}

// HandsOff is true when there are no checks, no gate and no node ID.
func (f Facts) HandsOff() bool { return f.PassThrough || f.Request.Disable }

// Skips reports whether the user turned a check off.
func (f Facts) Skips(check string) bool {
	return f.HandsOff() || slices.Contains(f.Request.Skip, check)
}

// AlreadyRunning reports whether this very agent runs: its data directory and
// its serf port are both in use.
func (f Facts) AlreadyRunning() bool {
	return f.Disk.V.InUse() && f.Ports.V.IsBusy(f.Network.Serf)
}

// RaftAddr is a server's address in raft.
func (f Facts) RaftAddr() netip.AddrPort {
	return netip.AddrPortFrom(f.Network.Advertise, uint16(f.Config.ServerPort.V))
}
