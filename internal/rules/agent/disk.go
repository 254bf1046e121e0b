package agent

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/nodeid"
)

// Disk is the state in the data directory.
type Disk struct {
	// Info is nil if the directory does not exist, or is closed to the agent.
	Info fs.FileInfo
	Room machine.Room
	// Blocked is the first thing that Consul must write in order to start, and cannot.
	Blocked *Blocked

	// The keyrings are empty if there is no such file, or Consul would not read it.
	Keyring, WANKeyring Fact[[]keyring.Key]
	// LacksWANKeyring means that Consul will make one from the encrypt setting.
	LacksWANKeyring bool
	ID              Fact[nodeid.Stored]
	// RaftState is true, the safe guess, beside an error.
	RaftState Fact[bool]
	// OnlyInWAL means that raft/wal holds that state. If HasRaftDB, every Consul reads raft.db instead.
	OnlyInWAL, HasRaftDB bool
	// Raft is the raft configuration, if there is one and it can be read.
	Raft      []consulapi.RaftServer
	Snapshots raftlog.Inspection
	Memory    datadir.Memory
	// SnapshotOpen means that a running agent is writing the serf snapshot.
	SnapshotOpen bool
	// Recovery is set if there is a raft/peers.json.
	Recovery *Recovery
	// LastSeen is when a server last ran. It is zero if no file says.
	LastSeen Fact[time.Time]
	// Tokens are empty unless the agent persists them.
	Tokens Fact[datadir.Tokens]
	// IsConfigDir means that Consul also reads its config from the directory.
	IsConfigDir bool
}

// Blocked is a path that cannot be written. Info may be nil.
type Blocked struct {
	Path string
	Info fs.FileInfo
	Err  error
}

// Recovery describes raft/peers.json.
type Recovery struct {
	Heeded  bool
	Invalid error
}

// RaftLocked reports whether a running server holds the raft log.
func (d Disk) RaftLocked() bool { return errors.Is(d.RaftState.Err, raftlog.ErrLocked) }

// InUse reports whether some agent runs on the directory.
func (d Disk) InUse() bool { return d.SnapshotOpen || d.RaftLocked() }

// ErrNoDataDir is why there is no Disk when the agent names none.
var ErrNoDataDir = errors.New("no data directory is set")

// observeDisk with keysAndIDOnly reads no more than what is reported or decided on under --disable.
func observeDisk(m machine.Machine, c *agentconfig.Config, keysAndIDOnly, dryRun bool) Fact[Disk] {
	disk, dir := m.Disk, c.DataDir.V
	switch {
	case dir == "":
		return Fact[Disk]{Err: ErrNoDataDir}
	case c.DataDir.Unknown:
		return Fact[Disk]{Err: &machine.Unknown{Why: "is known only where the agent runs"}}
	}
	info, err := disk.Stat(dir + "/.")
	if machine.AsUnknown(err) != nil {
		return Fact[Disk]{Err: err}
	}
	hasWAN := c.Server.V && c.SerfWANPort.V > 0 && !c.DisableKeyringFile.V
	d := Disk{Blocked: firstBlocked(disk, c), LacksWANKeyring: hasWAN && !machine.Exists(disk, datadir.WANKeyring(dir))}
	// A directory that is closed to us is one fault, and not one for each file in it.
	if err != nil {
		return Fact[Disk]{V: d}
	}
	d.Info, d.Room = info, disk.Room(dir)
	d.ID = fact(nodeid.LoadWith(dir, func(path string) ([]byte, error) { return disk.ReadFile(path, 1<<20) }))
	d.Memory = datadir.ReadMemory(disk, dir, c.NodeName.V, c.Rejoin.V)
	if !c.DisableKeyringFile.V {
		d.Keyring = fact(datadir.ReadKeyring(disk, datadir.LANKeyring(dir)))
	}
	if hasWAN {
		d.WANKeyring = fact(datadir.ReadKeyring(disk, datadir.WANKeyring(dir)))
	}
	if c.Tokens.Persist.V {
		d.Tokens = fact(datadir.ReadTokens(disk, dir))
	}
	if keysAndIDOnly {
		return Fact[Disk]{V: d}
	}
	d.IsConfigDir = slices.ContainsFunc(c.ConfigDirs, func(configDir string) bool { return disk.Same(configDir, dir) })
	d.SnapshotOpen = disk.OpenForWriting(datadir.SerfSnapshot(dir))
	if c.Server.V {
		d.LastSeen = fact(datadir.LastSeen(disk, dir))
		if d.RaftState.V, d.OnlyInWAL, d.RaftState.Err = raftlog.HasState(disk, dir); d.RaftState.V {
			d.Raft, _ = raftlog.Servers(disk, dir)
			d.Snapshots = raftlog.Inspect(disk, dir, dryRun)
			d.HasRaftDB = machine.Exists(disk, raftlog.DB(dir))
		}
		if machine.Exists(disk, datadir.PeersJSON(dir)) {
			d.Recovery = &Recovery{Heeded: datadir.HeedsPeersJSON(disk, dir), Invalid: datadir.ValidatePeersJSON(disk, dir)}
		}
	}
	return Fact[Disk]{V: d}
}

func firstBlocked(disk machine.Disk, c *agentconfig.Config) *Blocked {
	dir := c.DataDir.V
	needed := []string{datadir.SerfSnapshot(dir)}
	if c.Server.V {
		needed = append(needed, raftlog.DB(dir), raftlog.SnapshotDir(dir))
		if c.SerfWANPort.V > 0 {
			needed = append(needed, datadir.WANSnapshot(dir))
		}
		if wal := filepath.Dir(raftlog.WALMeta(dir)); machine.Exists(disk, wal) {
			needed = append(needed, wal, raftlog.WALMeta(dir))
		}
	}
	if c.NodeID.V == "" && !machine.Exists(disk, nodeid.Path(dir)) {
		needed = append(needed, dir)
	}
	for _, path := range needed {
		if blocked := blockedAt(disk, path); blocked != nil {
			return blocked
		}
	}
	return firstUnreadable(disk, datadir.Definitions(dir))
}

// firstUnreadable looks at a few files of each directory, which mostly have one owner.
func firstUnreadable(disk machine.Disk, dirs []string) *Blocked {
	for _, path := range dirs {
		entries, err := disk.ReadDir(path)
		for _, entry := range entries[:min(len(entries), 20)] {
			if _, err = disk.ReadFile(filepath.Join(path, entry.Name()), 1<<20); errors.Is(err, fs.ErrPermission) {
				path = filepath.Join(path, entry.Name())
				break
			}
		}
		if errors.Is(err, fs.ErrPermission) {
			info, _ := disk.Stat(path)
			return &Blocked{path, info, err}
		}
	}
	return nil
}

// blockedAt returns what is in the way of writing path: itself, or a parent
// that is read-only, closed to us, or no directory.
func blockedAt(disk machine.Disk, path string) *Blocked {
	var cause error
	for {
		info, err := disk.Stat(path)
		switch {
		case err == nil && cause == nil:
			if cause = disk.Writable(path); cause == nil {
				return nil
			}
			fallthrough
		case err == nil, filepath.Dir(path) == path:
			return &Blocked{path, info, cmp.Or(cause, err)}
		case !errors.Is(err, fs.ErrNotExist):
			cause = err
		}
		path = filepath.Dir(path)
	}
}

// UnwritableFile is a file outside the data directory's state that Consul cannot create.
type UnwritableFile struct {
	// Key is the setting that names it.
	Key, Source string
	Blocked
}

func observeUnwritable(disk machine.Disk, c *agentconfig.Config) (files []UnwritableFile) {
	judge := func(key string, path agentconfig.Value[string]) {
		if path.V == "" || path.Unknown {
			return
		}
		dir := filepath.Dir(path.V)
		blocked := blockedAt(disk, path.V)
		if _, err := disk.Stat(dir); errors.Is(err, fs.ErrNotExist) && !isOrHolds(disk, dir, c.DataDir.V) {
			blocked = &Blocked{Path: dir, Err: fs.ErrNotExist}
		}
		if blocked != nil && machine.AsUnknown(blocked.Err) == nil {
			files = append(files, UnwritableFile{key, path.Source, *blocked})
		}
	}
	judge("log_file", c.LogFile)
	judge("pid_file", c.PIDFile)
	for _, service := range []agentconfig.Service{c.HTTP, c.HTTPS, c.GRPC} {
		for _, path := range service.Sockets() {
			// Consul replaces the socket itself.
			judge("a Unix socket", agentconfig.Value[string]{V: path + ".new", Source: service.Address.Source, Unknown: service.Address.Unknown})
		}
	}
	return files
}

// isOrHolds reports whether dir comes into being with the data directory.
func isOrHolds(disk machine.Disk, dir, dataDir string) bool {
	for ; !disk.Same(dir, dataDir); dataDir = filepath.Dir(dataDir) {
		if filepath.Dir(dataDir) == dataDir {
			return false
		}
	}
	return true
}

// HasMoved is true if the serf snapshot has the agent at another address.
func (f Facts) HasMoved() bool {
	former := f.Disk.V.Memory.Self
	return former.IsValid() && former != f.Network.Member()
}
