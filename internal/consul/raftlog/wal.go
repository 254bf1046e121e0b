package raftlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// latestInWAL reads the segments backwards, as far as known.
func latestInWAL(disk machine.Disk, dir string, index *boltFile, known Reading) (Reading, error) {
	segments, err := listSegments(index)
	if err != nil {
		return Reading{}, err
	}

	latest := known
	var oldestIndex uint64
	for _, s := range slices.Backward(segments) {
		found, err := s.search(disk, dir, known)
		switch {
		case err != nil:
			return Reading{}, err
		case found.Index == 0: // it has no entry yet
			continue
		case oldestIndex == 0 && found.Index > known.Index:
			latest = found
			latest.Servers = known.Servers
		}
		if found.Servers != nil {
			latest.Servers = found.Servers
			return latest, nil
		}

		oldestIndex = max(s.BaseIndex, s.MinIndex)
		if s.holds(known) {
			return latest, nil
		}
		if oldestIndex <= known.Index+1 && known.Term == 0 {
			return latest, nil
		}
	}

	switch {
	case known.Term != 0:
		return Reading{}, errRewritten
	case oldestIndex > known.Index+1:
		return Reading{}, errNoSnapshot
	}
	return latest, nil
}

// search returns where the segment ends. Servers is nil unless it has a configuration that is newer than known.
func (s segment) search(disk machine.Disk, dir string, known Reading) (Reading, error) {
	var found Reading
	err := s.scanFile(disk, dir, known, func(frames scan) error {
		content := frames.forConfiguration()
		found = Reading{Index: content.last.index, Term: content.last.term, Segment: s.ID, Offset: content.lastAt}
		if content.configuration.index <= known.Index {
			return nil
		}
		var err error
		found.Servers, err = content.configuration.servers()
		return err
	})
	return found, err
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

// scanFile calls use while the file is open. It does not call it for a segment that has no file yet.
func (s segment) scanFile(disk machine.Disk, dir string, from Reading, use func(scan) error) error {
	name := fmt.Sprintf("%020d-%016x.wal", s.BaseIndex, s.ID)
	file, err := disk.Open(filepath.Join(dir, name))
	if !s.sealed() && errors.Is(err, fs.ErrNotExist) {
		// raft-wal lists a new segment before it makes the file.
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()

	frames, err := s.scan(file, from)
	if err != nil {
		return err
	}
	if frames.all.lastIndex < s.MaxIndex { // a sealed segment is cut short
		return errUnreadable
	}
	if s.sealed() {
		frames.lastBatch = span{} // it was synced before it was sealed
	}
	return use(frames)
}
