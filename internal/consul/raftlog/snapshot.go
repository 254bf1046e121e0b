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
	Size          int64
	CRC           []byte
	Configuration struct {
		Servers []struct {
			ID, Address string
			Suffrage    int
		}
	}
}

func (s Snapshot) servers() (servers []consulapi.RaftServer) {
	for _, server := range s.Configuration.Servers {
		servers = append(servers, consulapi.RaftServer{ID: server.ID, Address: server.Address, Voter: server.Suffrage == suffrageVoter})
	}
	return servers
}

// Snapshots returns the finished snapshots, the newest first.
func Snapshots(disk machine.Files, dir string) (all []Snapshot) {
	entries, _ := disk.ReadDir(SnapshotDir(dir))
	for _, entry := range entries {
		s := Snapshot{Dir: filepath.Join(SnapshotDir(dir), entry.Name())}
		meta := filepath.Join(s.Dir, "meta.json")
		if !strings.HasSuffix(s.Dir, ".tmp") && machine.Exists(disk, meta) {
			data, _ := disk.ReadFile(meta, 1<<20)
			_ = json.Unmarshal(data, &s) // raft passes such a snapshot over
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b Snapshot) int { return cmp.Compare(b.Index, a.Index) })
	return all
}

// Inspection is how the snapshots will load. Raft tries them from the newest on.
type Inspection struct {
	// Damaged is the newest that will not, if any.
	Damaged string
	// Fatal means that raft sees snapshots and can load none, and so gives up.
	Fatal bool
}

// Inspect reads a snapshot through only if its size or its start is wrong, or with always.
func Inspect(disk machine.Disk, dir string, always bool) (found Inspection) {
	for _, s := range Snapshots(disk, dir) {
		state := filepath.Join(s.Dir, "state.bin")
		if s.Index == 0 && !machine.Exists(disk, state) {
			continue
		}
		if s.Index > 0 && !s.isDamaged(disk, state, always) {
			found.Fatal = false
			break
		}
		found = Inspection{cmp.Or(found.Damaged, s.Dir), found.Fatal || s.Index > 0}
	}
	return found
}

func (s Snapshot) isDamaged(disk machine.Disk, state string, always bool) bool {
	file, err := disk.Open(state)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	start := make([]byte, 8)
	_, _ = file.ReadAt(start, 0) // a short file leaves zeros
	if info, err := disk.Stat(state); !always && err == nil && info.Size() == s.Size && binary.BigEndian.Uint64(start) != 0 {
		return false
	}
	sum := crc64.New(crc64.MakeTable(crc64.ECMA))
	_, err = io.Copy(sum, io.NewSectionReader(file, 0, math.MaxInt64))
	return err == nil && !bytes.Equal(sum.Sum(nil), s.CRC)
}
