package raftlog

import (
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
		db := openBolt(file)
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
	err := db.backwards("logs", func(key []byte, value span) (bool, error) {
		var err error
		last, err = readBoltEntry(key, value)
		return false, err
	})
	return last, err
}

func lastInWAL(disk machine.Disk, dir string, index *boltFile) (entry, error) {
	segments, err := listSegments(index)
	if err != nil {
		return entry{}, err
	}
	for _, s := range slices.Backward(segments) {
		var last entry
		err := s.scanFile(disk, dir, Reading{}, func(frames scan) error {
			last = frames.verified().last
			return nil
		})
		if err != nil || last.index != 0 {
			return last, err
		}
	}
	return entry{}, nil
}
