package raftlog

import (
	"encoding/binary"
	"slices"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// Gap is a run of entries that neither the newest snapshot nor the log holds. The zero value is none.
// Raft reads every entry after that snapshot as it starts, and panics at one that is missing.
type Gap struct{ First, Last uint64 }

// FindGap finds none in a log that cannot be read.
func FindGap(disk machine.Disk, dataDir string) Gap {
	snapshotIndex := newestSnapshot(disk, dataDir).Index
	path, inWAL := storePath(disk, dataDir)
	file, err := disk.Open(path)
	if err != nil {
		return Gap{}
	}
	defer file.Close()

	nextAfter := nextInBolt
	if inWAL {
		nextAfter = nextInWAL
	}
	next, err := nextAfter(openBolt(file), snapshotIndex)

	// A running server may have compacted its log meanwhile.
	isSteady := newestSnapshot(disk, dataDir).Index == snapshotIndex
	if err != nil || !isSteady || next <= snapshotIndex+1 {
		return Gap{}
	}
	return Gap{First: snapshotIndex + 1, Last: next - 1}
}

// nextInBolt returns the lowest index in the log that is above after, or 0.
func nextInBolt(db *boltFile, after uint64) (uint64, error) {
	var next uint64
	err := db.backwards("logs", func(key []byte, _ span) (bool, error) {
		if len(key) != 8 {
			return false, errUnreadable
		}
		index := binary.BigEndian.Uint64(key)
		if index > after {
			next = index
		}
		return index > after, nil
	})
	return next, err
}

// nextInWAL returns the lowest index above after that a segment is meant to hold, or 0.
func nextInWAL(index *boltFile, after uint64) (uint64, error) {
	segments, err := listSegments(index)
	i := slices.IndexFunc(segments, func(s segment) bool { return !s.sealed() || s.MaxIndex > after })
	if i < 0 {
		return 0, err
	}
	return max(segments[i].MinIndex, after+1), nil
}
