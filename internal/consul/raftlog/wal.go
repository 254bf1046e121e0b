package raftlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// latestInWAL reads the segments backwards, as far as the snapshot.
func latestInWAL(disk machine.Disk, dir string, index *boltFile, snapshot Snapshot) ([]consulapi.RaftServer, error) {
	segments, err := listSegments(index)
	if err != nil {
		return nil, err
	}

	var oldestIndex uint64
	for _, s := range slices.Backward(segments) {
		found, err := s.scanFile(disk, dir, snapshot.Index)
		switch {
		case err != nil:
			return nil, err
		case found.lastIndex < s.MaxIndex: // a sealed segment is cut short
			return nil, errUnreadable
		case found.configuration != nil:
			return decodeServers(found.configuration)
		case found.lastIndex == 0: // it has no entry yet
			continue
		}
		oldestIndex = max(s.BaseIndex, s.MinIndex)
		if oldestIndex <= snapshot.Index+1 {
			break
		}
	}
	if oldestIndex > snapshot.Index+1 {
		return nil, errNoSnapshot
	}
	return snapshot.servers(), nil
}

// listSegments reads the JSON in wal-meta.db. Only that says which files and
// entries count, since a truncation leaves stale ones behind.
func listSegments(index *boltFile) ([]segment, error) {
	text, err := index.get("wal-meta", "m")
	if err != nil {
		return nil, errUnreadable
	}
	if text == nil {
		return nil, nil
	}
	var state struct{ Segments []segment }
	if err := json.Unmarshal(text, &state); err != nil {
		return nil, errUnreadable
	}
	return state.Segments, nil
}

func (s segment) scanFile(disk machine.Disk, dir string, snapshotIndex uint64) (segmentContent, error) {
	name := fmt.Sprintf("%020d-%016x.wal", s.BaseIndex, s.ID)
	file, err := disk.Open(filepath.Join(dir, name))
	if !s.sealed() && errors.Is(err, fs.ErrNotExist) {
		// raft-wal lists a new segment before it makes the file.
		return segmentContent{}, nil
	}
	if err != nil {
		return segmentContent{}, err
	}
	defer file.Close()
	return s.scan(io.NewSectionReader(file, 0, maxRead), snapshotIndex)
}
