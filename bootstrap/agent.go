package bootstrap

import (
	"net/netip"
	"os"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/cluster"
	"github.com/consul-init/consul-init/internal/datadir"
	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/nodeid"
)

// agent is all that is known about the agent to be started. load and
// waitForPeers gather it; the checks and the plan read it.
type agent struct {
	opts    Options
	purpose purpose
	log     hclog.Logger

	command command
	// passThrough is set for a -dev agent and for -help.
	passThrough bool
	config      *agentconfig.Config
	out         output
	host        *agentconfig.Host
	network     agentconfig.Network
	joins       []joinEntry
	ownKey      givenKey
	disk        disk

	round  dnswait.Round
	survey *cluster.Survey
}

// disk is the state in the data directory.
type disk struct {
	keyring    []keyring.Key
	keyringErr error
	id         nodeid.Stored
	idErr      error
	raftState  bool
	raftErr    error
	remembered []netip.AddrPort
}

func load(opts Options, purpose purpose) (*agent, error) {
	opts, err := opts.normalized()
	if err != nil {
		return nil, err
	}
	opts.Offline = opts.Offline && purpose == forCheck
	a := &agent{opts: opts, purpose: purpose, log: opts.Logger}
	if a.command, err = parseCommand(opts.Command); err != nil {
		return nil, err
	}
	flags, _ := agentconfig.ParseFlags(a.command.args)
	if a.passThrough = flags.StartsNoRealAgent(); a.passThrough {
		a.config = agentconfig.Load(nil, nil)
		return a, nil
	}
	if a.config, a.out, err = loadConfig(a.command.args, opts.Out); err != nil {
		return nil, err
	}
	a.ownKey = loadOwnKey(opts)
	if !opts.Offline && a.config.DataDir.V != "" {
		a.disk = a.readDisk()
	}
	if a.opts.Disable {
		return a, nil
	}
	if !opts.Offline {
		// Without interfaces, the checks that need them say so.
		a.host, _ = agentconfig.ThisHost()
	}
	a.network = a.config.Network(a.host)
	a.joins = a.joinEntries()
	return a, nil
}

func (a *agent) readDisk() (d disk) {
	dir := a.config.DataDir.V
	// A directory that is closed to us is one fault, and not one for each file in it.
	if _, err := os.Stat(dir + "/."); err != nil {
		return d
	}
	if !a.config.DisableKeyringFile.V {
		d.keyring, d.keyringErr = datadir.ReadKeyring(datadir.LANKeyring(dir))
	}
	if a.opts.Disable {
		return d
	}
	d.id, d.idErr = nodeid.Load(dir)
	d.remembered = datadir.RememberedPeers(dir, a.config.NodeName.V, a.config.Rejoin.V)
	if a.config.Server.V {
		d.raftState, d.raftErr = datadir.HasRaftState(dir)
	}
	return d
}

// handsOff is true when there are no checks, no gate and no node ID.
func (a *agent) handsOff() bool { return a.passThrough || a.opts.Disable }

func (a *agent) skips(check string) bool { return a.handsOff() || slices.Contains(a.opts.Skip, check) }
