package agent

import (
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"time"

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
	// OnlyInWAL means that raft/wal holds that state, and raft.db does not.
	OnlyInWAL bool
	// HasRaftDB means that raft.db exists. Every Consul then reads it, and not raft/wal.
	HasRaftDB bool
	// Raft is the raft configuration, if there is one and it can be read.
	Raft []consulapi.RaftServer
	// RaftErr is why it cannot be read. An empty Raft then does not mean that the server has had no cluster.
	RaftErr   error
	Snapshots raftlog.Inspection
	// LogGap is looked for only in a dry run, since it takes a walk through the log.
	LogGap raftlog.Gap
	// Remembered is what the serf snapshot remembers.
	Remembered datadir.Remembered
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
	// Heeded means that raft/peers.info lies beside it. Otherwise Consul deletes the file unread.
	Heeded  bool
	Invalid error
}

// RaftLocked reports whether a running server holds the raft log.
func (d Disk) RaftLocked() bool { return errors.Is(d.RaftState.Err, raftlog.ErrLocked) }

// InUse reports whether some agent runs on the directory.
func (d Disk) InUse() bool { return d.SnapshotOpen || d.RaftLocked() }

// RoomIsScarce reports whether a few small files could take the room that Consul needs for its own.
func (d Disk) RoomIsScarce() bool {
	const enough = 64 << 10
	return d.Room.Total > 0 && d.Room.Free < enough
}

// ErrNoDataDir is why there is no Disk when the agent names none.
var ErrNoDataDir = errors.New("no data directory is set")

// UnwritableFile is a file outside the data directory's state that Consul cannot create.
type UnwritableFile struct {
	// Key is the setting that names it.
	Key, Source string
	Blocked
}

// HasMoved is true if the serf snapshot has the agent at another address.
func (f Facts) HasMoved() bool {
	former := f.Disk.V.Remembered.Self
	return former.IsValid() && former != f.Network.Member()
}

// RememberedVoters returns where a server last gossiped with the others of its raft
// configuration. A server that has moved has none, since raft no longer reaches it.
func (f Facts) RememberedVoters() []netip.AddrPort {
	if f.HasMoved() {
		return nil
	}
	var voters []netip.AddrPort
	for _, peer := range f.Disk.V.Remembered.Peers {
		isInRaft := slices.ContainsFunc(f.Disk.V.Raft, func(server consulapi.RaftServer) bool {
			addr, _ := netip.ParseAddrPort(server.Address)
			return addr.Addr() == peer.Addr()
		})
		if isInRaft {
			voters = append(voters, peer)
		}
	}
	return voters
}
