package onhost

import (
	"errors"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/nodeid"
)

// maxSmallFile bounds the files that hold an ID, a record or a service's definition.
const maxSmallFile = 1 << 20

// readDisk reads the data directory.
func readDisk(disk machine.Disk, f agent.Facts) agent.Fact[agent.Disk] {
	c := f.Config
	dir := c.DataDir.V
	switch {
	case dir == "":
		return agent.Fact[agent.Disk]{Err: agent.ErrNoDataDir}
	case c.DataDir.Unknown:
		return agent.Fact[agent.Disk]{Err: &machine.Unknown{Why: "is known only where the agent runs"}}
	}
	// The final dot makes a file in the directory's place an error.
	info, err := disk.Stat(dir + "/.")
	if machine.AsUnknown(err) != nil {
		return agent.Fact[agent.Disk]{Err: err}
	}

	hasWAN := c.Server.V && c.SerfWANPort.V > 0 && !c.DisableKeyringFile.V
	d := agent.Disk{
		Blocked:         firstBlocked(disk, c),
		LacksWANKeyring: hasWAN && !machine.Exists(disk, datadir.WANKeyring(dir)),
	}
	// A directory that is closed to us is one fault, and not one for each file in it.
	if err != nil {
		return agent.Fact[agent.Disk]{V: d}
	}

	d.Info = info
	d.Room = disk.Room(dir)
	readSmall := func(path string) ([]byte, error) { return disk.ReadFile(path, maxSmallFile) }
	d.ID = agent.FactOf(nodeid.LoadWith(dir, readSmall))
	d.Remembered = datadir.ReadRemembered(disk, dir, c.NodeName.V, c.Rejoin.V)
	if !c.DisableKeyringFile.V {
		d.Keyring = agent.FactOf(datadir.ReadKeyring(disk, datadir.LANKeyring(dir)))
	}
	if hasWAN {
		d.WANKeyring = agent.FactOf(datadir.ReadKeyring(disk, datadir.WANKeyring(dir)))
	}
	if c.Tokens.Persist.V {
		d.Tokens = agent.FactOf(datadir.ReadTokens(disk, dir))
	}
	// Only the checks and the gate need the rest.
	if f.HandsOff() {
		return agent.Fact[agent.Disk]{V: d}
	}

	d.IsConfigDir = slices.ContainsFunc(c.ConfigDirs, func(configDir string) bool { return disk.Same(configDir, dir) })
	d.SnapshotOpen = disk.OpenForWriting(datadir.SerfSnapshot(dir))
	if c.Server.V {
		readServerState(disk, dir, f.Request.DryRun, &d)
	}
	return agent.Fact[agent.Disk]{V: d}
}

// readServerState adds what only a server keeps. With dryRun there is time to read a raft snapshot through.
func readServerState(disk machine.Disk, dir string, dryRun bool, d *agent.Disk) {
	d.LastSeen = agent.FactOf(datadir.LastSeen(disk, dir))
	d.RaftState.V, d.OnlyInWAL, d.RaftState.Err = raftlog.HasState(disk, dir)
	if d.RaftState.V {
		d.Raft, d.RaftErr = readRaft(disk, dir)
		d.Snapshots = raftlog.Inspect(disk, dir, dryRun)
		if dryRun {
			d.LogGap = raftlog.FindGap(disk, dir)
		}
		d.HasRaftDB = machine.Exists(disk, raftlog.DB(dir))
	}
	if machine.Exists(disk, datadir.PeersJSON(dir)) {
		d.Recovery = &agent.Recovery{
			Heeded:  datadir.HeedsPeersJSON(disk, dir),
			Invalid: datadir.ValidatePeersJSON(disk, dir),
		}
	}
}

// readRaft returns the raft configuration. With no log, and no snapshot that raft would see, there is known to be none.
func readRaft(disk machine.Disk, dir string) ([]consulapi.RaftServer, error) {
	servers, err := raftlog.Servers(disk, dir)
	if errors.Is(err, raftlog.ErrNoLog) {
		return nil, nil
	}
	return servers, err
}
