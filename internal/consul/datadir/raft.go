package datadir

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// RaftDB returns the path of the raft log.
func RaftDB(dir string) string { return filepath.Join(dir, "raft", "raft.db") }

// WALMeta returns the path of the index of the raft log that newer versions keep.
func WALMeta(dir string) string { return filepath.Join(dir, "raft", "wal", "wal-meta.db") }

// RaftSnapshots returns the directory of raft's snapshots.
func RaftSnapshots(dir string) string { return filepath.Join(dir, "raft", "snapshots") }

// HasRaftState reports whether a server has been part of a cluster. The log's
// files alone do not show it: they exist from the first start. With an error,
// which names the file, the answer is true, since that is the safe guess.
func HasRaftState(disk machine.Disk, dir string) (bool, error) {
	for _, path := range []string{RaftDB(dir), WALMeta(dir)} {
		has, err := storeHasState(disk, path)
		if err != nil {
			return true, fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		if has {
			return true, nil
		}
	}
	entries, _ := disk.ReadDir(RaftSnapshots(dir))
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !strings.HasSuffix(entry.Name(), ".tmp") && machine.Exists(disk, filepath.Join(RaftSnapshots(dir), entry.Name(), "meta.json"))
	}), nil
}

// HasStateOnlyInWAL reports whether a server would start empty unless it read raft/wal.
func HasStateOnlyInWAL(disk machine.Disk, dir string) bool {
	inWAL, err := storeHasState(disk, WALMeta(dir))
	if !inWAL && err == nil {
		return false
	}
	inDB, err := storeHasState(disk, RaftDB(dir))
	return !inDB && err == nil
}

func storeHasState(disk machine.Disk, path string) (has bool, err error) {
	info, err := disk.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return false, nil
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, errors.New("not a regular file")
	case info.Size() == 0:
		return false, nil
	}
	err = disk.ViewBolt(path, func(tx *bbolt.Tx) error {
		if logs := tx.Bucket([]byte("logs")); logs != nil {
			first, _ := logs.Cursor().First()
			has = first != nil
		}
		// raft.db keeps the term in conf, and the WAL in stable. Zero is zero in either byte order.
		for _, name := range []string{"conf", "stable"} {
			if bucket := tx.Bucket([]byte(name)); bucket != nil {
				term := bucket.Get([]byte("CurrentTerm"))
				has = has || len(term) == 8 && binary.BigEndian.Uint64(term) > 0
			}
		}
		return nil
	})
	return has, err
}
