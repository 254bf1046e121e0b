package raftlog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc64"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// SnapshotDir returns the directory of raft's snapshots.
func SnapshotDir(dir string) string { return filepath.Join(dir, "raft", "snapshots") }

// Snapshot is what a snapshot's meta.json says. Only Dir is set if that is damaged.
type Snapshot struct {
	Dir           string `json:"-"`
	Index         uint64
	Term          uint64
	Size          int64
	CRC           []byte
	Configuration struct {
		Servers []struct {
			ID, Address string
			Suffrage    int
		}
	}
}

func (s Snapshot) reading() Reading {
	var servers []consulapi.RaftServer
	for _, server := range s.Configuration.Servers {
		servers = append(servers, consulapi.RaftServer{
			ID:      server.ID,
			Address: server.Address,
			Voter:   server.Suffrage == suffrageVoter,
		})
	}
	return Reading{Servers: servers, Index: s.Index}
}

// Snapshots returns the finished snapshots, the newest first.
func Snapshots(disk machine.Files, dir string) []Snapshot {
	const maxMetaSize = 1 << 20
	var all []Snapshot
	entries, _ := disk.ReadDir(SnapshotDir(dir))
	for _, entry := range entries {
		s := Snapshot{Dir: filepath.Join(SnapshotDir(dir), entry.Name())}
		meta := filepath.Join(s.Dir, "meta.json")
		if !strings.HasSuffix(s.Dir, ".tmp") && machine.Exists(disk, meta) {
			data, _ := disk.ReadFile(meta, maxMetaSize)
			_ = json.Unmarshal(data, &s) // raft passes over a snapshot whose meta.json is damaged
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b Snapshot) int { return cmp.Compare(b.Index, a.Index) })
	return all
}

// newestSnapshot returns the zero value if there is none.
func newestSnapshot(disk machine.Files, dir string) Snapshot {
	all := Snapshots(disk, dir)
	if len(all) == 0 {
		return Snapshot{}
	}
	return all[0]
}

// Inspection is how the snapshots will load. Raft tries them from the newest on.
type Inspection struct {
	// Damaged is the directory of the newest snapshot that will not load, if any.
	Damaged string
	// Fatal means that raft sees snapshots and can load none, and so gives up.
	Fatal bool
}

// Inspect tells how the snapshots will load. Unless always is set, it verifies
// a snapshot's checksum only if the snapshot has the wrong size or starts with zeros.
func Inspect(disk machine.Disk, dir string, always bool) Inspection {
	var found Inspection
	for _, s := range Snapshots(disk, dir) {
		state := filepath.Join(s.Dir, "state.bin")
		// Raft does not see a snapshot whose meta.json is damaged.
		raftSeesIt := s.Index > 0
		if !raftSeesIt && !machine.Exists(disk, state) {
			continue
		}
		if raftSeesIt && !s.isDamaged(disk, state, always) {
			return Inspection{Damaged: found.Damaged}
		}
		found.Damaged = cmp.Or(found.Damaged, s.Dir)
		found.Fatal = found.Fatal || raftSeesIt
	}
	return found
}

// isDamaged reports false for a file that is there and cannot be read, which proves nothing.
func (s Snapshot) isDamaged(disk machine.Disk, state string, always bool) bool {
	file, err := disk.Open(state)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()

	start := make([]byte, 8)
	_, _ = file.ReadAt(start, 0) // a short file leaves zeros
	info, err := disk.Stat(state)
	looksWhole := err == nil && info.Size() == s.Size && binary.BigEndian.Uint64(start) != 0
	if looksWhole && !always {
		return false
	}

	sum := crc64.New(crc64.MakeTable(crc64.ECMA))
	_, err = io.Copy(sum, io.NewSectionReader(file, 0, math.MaxInt64))
	return err == nil && !bytes.Equal(sum.Sum(nil), s.CRC)
}
