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

// latestInWAL reads the segments backwards. Only the index says which files count: a truncation leaves stale entries behind.
func latestInWAL(disk machine.Disk, dir string, index *boltFile, base Snapshot) ([]consulapi.RaftServer, error) {
	var state struct{ Segments []segment }
	if text, err := index.get("wal-meta", "m"); err != nil || text != nil && json.Unmarshal(text, &state) != nil {
		return nil, errUnreadable
	}
	var first uint64
	for _, s := range slices.Backward(state.Segments) {
		var found scan
		file, err := disk.Open(filepath.Join(dir, fmt.Sprintf("%020d-%016x.wal", s.BaseIndex, s.ID)))
		if err == nil {
			found, err = s.scan(io.NewSectionReader(file, 0, maxRead), base.Index)
			file.Close()
		} else if s.MaxIndex == 0 && errors.Is(err, fs.ErrNotExist) { // the index is written first
			err = nil
		}
		switch {
		case err != nil:
			return nil, err
		case s.MaxIndex > found.last:
			return nil, errUnreadable
		case found.configuration != nil:
			return decodeServers(found.configuration)
		case found.last > 0:
			if first = max(s.BaseIndex, s.MinIndex); first <= base.Index+1 {
				return base.servers(), nil
			}
		}
	}
	if first > base.Index+1 {
		return nil, errNoSnapshot
	}
	return base.servers(), nil
}
