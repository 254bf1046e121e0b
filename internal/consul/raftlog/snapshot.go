package raftlog

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// SnapshotDir returns the directory of raft's snapshots.
func SnapshotDir(dir string) string { return filepath.Join(dir, "raft", "snapshots") }

// Snapshot is what a snapshot's meta.json says. Only Dir is set if that is damaged.
type Snapshot struct {
	Dir           string `json:"-"`
	Index         uint64
	Configuration struct {
		Servers []struct {
			ID, Address string
			Suffrage    int
		}
	}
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
