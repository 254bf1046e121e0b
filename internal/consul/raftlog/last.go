package raftlog

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// Last returns the position that raft would vote by: that of the last log entry or of the
// newest snapshot, whichever has the higher index. It is 0, 0 for a server that has neither.
func Last(disk machine.Disk, dataDir string) (term, index uint64, err error) {
	last, err := lastEntry(disk, dataDir)
	if err != nil {
		return 0, 0, err
	}
	if snapshot := newestSnapshot(disk, dataDir); snapshot.Index > last.index {
		return snapshot.Term, snapshot.Index, nil
	}
	return last.term, last.index, nil
}

// lastEntry returns the zero value if there is no log, or if it is empty.
func lastEntry(disk machine.Disk, dataDir string) (entry, error) {
	path, inWAL := storePath(disk, dataDir)
	if isBlank(disk, path) {
		return entry{}, nil
	}
	file, err := disk.Open(path)
	if err != nil {
		return entry{}, err
	}
	defer file.Close()

	for range attempts {
		db := &boltFile{data: file}
		var last entry
		if inWAL {
			last, err = lastInWAL(disk, filepath.Dir(path), db)
		} else {
			last, err = lastInBolt(db)
		}
		if err == nil {
			return last, nil
		}
	}
	return entry{}, fmt.Errorf("%s: %w", path, err)
}

func lastInBolt(db *boltFile) (entry, error) {
	var last entry
	err := db.backwards("logs", func(key, value []byte) (bool, error) {
		e, err := decodeBoltEntry(value)
		if err != nil || len(key) != 8 || binary.BigEndian.Uint64(key) != e.index {
			return false, errUnreadable
		}
		last = e
		return false, nil
	})
	return last, err
}

func lastInWAL(disk machine.Disk, dir string, index *boltFile) (entry, error) {
	segments, err := listSegments(index)
	if err != nil {
		return entry{}, err
	}
	for _, s := range slices.Backward(segments) {
		found, err := s.scanFile(disk, dir, 0)
		switch {
		case err != nil:
			return entry{}, err
		case found.lastIndex < s.MaxIndex: // a sealed segment is cut short
			return entry{}, errUnreadable
		case found.last.index != 0:
			return found.last, nil
		}
	}
	return entry{}, nil
}
