package raftlog

import (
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
		isWAL := path == WALMeta(dir)
		found, err := storeHasState(disk, path)
		if err != nil {
			return true, isWAL, fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		if found {
			return true, isWAL, nil
		}
	}
	return len(Snapshots(disk, dir)) > 0, false, nil
}

func isMissing(disk machine.Files, path string) bool {
	_, err := disk.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// isBlank reports whether bbolt would start the file at path anew.
func isBlank(disk machine.Files, path string) bool {
	info, err := disk.Stat(path)
	if err != nil {
		return isMissing(disk, path)
	}
	return info.Mode().IsRegular() && info.Size() == 0
}

// storeHasState reports whether a bbolt file holds a log entry or a term.
func storeHasState(disk machine.Disk, path string) (bool, error) {
	if isBlank(disk, path) {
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

	db := openBolt(file)
	hasEntry := false
	err = db.backwards("logs", func([]byte, span) (bool, error) {
		hasEntry = true
		return false, nil
	})
	if err != nil {
		return false, err
	}
	hasTerm, err := holdsTerm(db)
	return hasEntry || hasTerm, err
}

// holdsTerm reports whether the server's current term is above zero.
func holdsTerm(db *boltFile) (bool, error) {
	found := false
	// raft.db keeps the term in conf, and the WAL in stable.
	for _, bucket := range []string{"conf", "stable"} {
		term, err := db.get(bucket, "CurrentTerm")
		if err != nil {
			return false, err
		}
		// The two differ in byte order, which does not matter for a comparison with zero.
		if len(term) == 8 && binary.BigEndian.Uint64(term) > 0 {
			found = true
		}
	}
	return found, nil
}
