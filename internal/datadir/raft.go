package datadir

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

// ErrLocked means that a running server holds raft.db.
var ErrLocked = errors.New("locked by another process")

// RaftDB returns the path of the raft log.
func RaftDB(dir string) string { return filepath.Join(dir, "raft", "raft.db") }

// HasRaftState reports whether a server has been part of a cluster. raft.db
// alone does not show it: the file exists from the first start. With an error
// the answer is true, since that is the safe guess.
func HasRaftState(dir string) (bool, error) {
	has, err := raftDBHasState(RaftDB(dir))
	return has || err != nil || hasSnapshot(dir) || usesWAL(dir), err
}

func hasSnapshot(dir string) bool {
	snapshots := filepath.Join(dir, "raft", "snapshots")
	entries, _ := os.ReadDir(snapshots)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".tmp") && Exists(filepath.Join(snapshots, entry.Name(), "meta.json")) {
			return true
		}
	}
	return false
}

// usesWAL finds the log store of newer versions, which counts as state unread.
func usesWAL(dir string) bool {
	entries, _ := os.ReadDir(filepath.Join(dir, "raft", "wal"))
	return len(entries) > 0
}

func raftDBHasState(path string) (has bool, err error) {
	info, err := os.Stat(path)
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
	// bbolt maps the file, and panics or faults on a damaged one.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged: %v", cause)
		}
	}()
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: 300 * time.Millisecond})
	if errors.Is(err, berrors.ErrTimeout) {
		return false, ErrLocked
	}
	if err != nil {
		return false, err
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		if logs := tx.Bucket([]byte("logs")); logs != nil {
			first, _ := logs.Cursor().First()
			has = first != nil
		}
		if conf := tx.Bucket([]byte("conf")); conf != nil {
			term := conf.Get([]byte("CurrentTerm"))
			has = has || len(term) == 8 && binary.BigEndian.Uint64(term) > 0
		}
		return nil
	})
	return has, err
}

// Exists reports whether Consul would find something at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
