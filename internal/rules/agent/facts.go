package agent

import (
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// The checks whose skipping spares a question to the peers, or to the consul binary.
const (
	CheckConfig  = "config"
	CheckTLS     = "tls"
	CheckACL     = "acl"
	CheckCluster = "cluster"
)

// Fact is a value, or the reason why it is not known.
type Fact[T any] struct {
	V   T
	Err error
}

// Known reports whether V holds.
func (f Fact[T]) Known() bool { return f.Err == nil }

func fact[T any](value T, err error) Fact[T] { return Fact[T]{value, err} }

// Facts are all that the agent's Machine tells of it.
type Facts struct {
	Request Request
	Command consulcli.Command
	// Misspelt are the variables that nearly name one of the Request's settings.
	Misspelt []agentconfig.Misspelling
	// PassThrough is set for -help, and for a -dev agent, which gets nothing but the gossip key.
	PassThrough, AsksForHelp bool
	Config                   *agentconfig.Config
	Network                  agentconfig.Network
	Ports                    Fact[Ports]
	Joins, WANJoins          Joins
	OwnKey                   GivenKey
	Disk                     Fact[Disk]
	Out                      Output
	TLS                      TLS
	// Unwritable are the log and PID files that Consul could not create.
	Unwritable []UnwritableFile
	// LacksSyslog means that the agent is to log to a syslog, and the host has none.
	LacksSyslog bool
	// Notifies means that systemd waits to hear that the agent is ready.
	Notifies bool
	// Consul is what the real binary said, if it was asked.
	Consul Consul
	// UID is the agent's user, or -1.
	UID int
	// Replaces is the PID of the running agent whose restart is judged, or 0. What it holds counts as free.
	Replaces int
	// BootID is the kernel's, or empty.
	BootID string
	Now    time.Time
}

// Observe reads m. Its error is a fault in the request; the agent's own faults are facts.
func Observe(m machine.Machine, request Request) (Facts, error) {
	request, err := request.normalized()
	if err != nil {
		return Facts{}, err
	}
	misspelt, err := misspeltVariables(request.Variables)
	if err != nil {
		return Facts{}, err
	}
	command, err := consulcli.ParseCommand(request.Command)
	if err != nil {
		return Facts{}, err
	}
	flags, _ := agentconfig.ParseFlags(command.Args)
	config, out := loadConfig(m, command.Args, request.Out)
	f := Facts{Request: request, Command: command, Misspelt: misspelt, Config: config, UID: m.UID, Now: time.Now()}
	f.PassThrough, f.AsksForHelp = flags.AskForDev() || flags.AskForHelp(), flags.AskForHelp()
	if !f.PassThrough {
		if err := out.outsideConfigDirs(m.Files, config); err != nil {
			return Facts{}, err
		}
	}
	f.BootID = observeBootID(m.Disk)
	f.Network = config.Network(m.Network)
	f.Ports = observePorts(m.Network, f.Network.Listeners, f.Skips(CheckAddress))
	f.Joins = f.lanJoins(m.Network)
	f.WANJoins = observeJoins(m.Network, nil, slices.Concat(config.RetryJoinWAN, config.StartJoinWAN), config.SerfWANPort.V)
	f.OwnKey = observeOwnKey(m.Files, request)
	f.Disk = observeDisk(m, config, f.HandsOff(), request.DryRun)
	if f.PassThrough && out.Path == "" && f.OwnKey.Source != "" && !request.StartsLater {
		out = Output{Path: privateOut(m.TempDir), IsDefault: true}
	}
	f.Out = out.observe(m.Disk)
	if !f.Skips(CheckTLS) {
		f.TLS = observeTLS(m.Files, config)
	}
	f.Unwritable = observeUnwritable(m.Disk, config)
	f.LacksSyslog = config.Syslog.V && f.Network.Known && !slices.ContainsFunc([]string{"/dev/log", "/var/run/syslog", "/var/run/log"}, func(path string) bool { return machine.Exists(m.Disk, path) })
	socket, _ := m.LookupEnv("NOTIFY_SOCKET")
	f.Notifies = socket != ""
	return f, nil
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
