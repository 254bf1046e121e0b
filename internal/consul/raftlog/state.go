package raftlog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// DB returns the path of the raft log of the older kind.
func DB(dir string) string { return filepath.Join(dir, "raft", "raft.db") }

// WALMeta returns the path of the index of the raft log that newer versions keep.
func WALMeta(dir string) string { return filepath.Join(dir, "raft", "wal", "wal-meta.db") }

// ErrLocked means that a running server holds the log.
var ErrLocked = errors.New("locked by another process")

// HasState reports whether a server has been part of a cluster. The log's files
// alone do not show it: they exist from the first start. With an error, which
// names the file, the answer is true, since that is the safe guess. onlyInWAL
// means that the server would start empty unless it read raft/wal.
func HasState(disk machine.Disk, dir string) (has, onlyInWAL bool, err error) {
	for _, path := range []string{DB(dir), WALMeta(dir)} {
		if has, err = storeHasState(disk, path); err != nil {
			has, err = true, fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		if has {
			return true, path == WALMeta(dir), err
		}
	}
	return len(Snapshots(disk, dir)) > 0, false, nil
}

func storeHasState(disk machine.Disk, path string) (has bool, err error) {
	if info, err := disk.Stat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return false, nil
	}
	file, err := disk.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	if disk.Locked(path) {
		return false, ErrLocked
	}
	db := boltFile{data: file}
	err = db.backwards("logs", func(_, _ []byte) (bool, error) { has = true; return false, nil })
	// raft.db keeps the term in conf, and the WAL in stable. Zero is zero in either byte order.
	for _, bucket := range []string{"conf", "stable"} {
		term, getErr := db.get(bucket, "CurrentTerm")
		has, err = has || len(term) == 8 && binary.BigEndian.Uint64(term) > 0, cmp.Or(err, getErr)
	}
	return has, err
}
