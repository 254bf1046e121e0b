package raftlog

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// attempts is how often a read is tried. The server may reuse a page, or delete a segment, while it is read here.
const attempts = 3

// storePath returns the bbolt file of the log. Consul keeps to raft.db wherever there is one.
func storePath(disk machine.Files, dataDir string) (path string, inWAL bool) {
	if isMissing(disk, DB(dataDir)) {
		return WALMeta(dataDir), true
	}
	return DB(dataDir), false
}

// Reading is the raft configuration as of one entry of the log. The zero value is that of an empty log.
type Reading struct {
	Servers []consulapi.RaftServer
	// Index and Term are the entry's. Term is 0 for a snapshot, whose entry the log may have dropped.
	Index, Term uint64
	// Segment and Offset are where a WAL has the entry.
	Segment uint64
	Offset  int64
}

// endsAt reports whether e is the entry that r was read at. Raft guarantees that all before it is then unchanged.
func (r Reading) endsAt(e entry) bool { return e.index == r.Index && e.term == r.Term }

var (
	errNoSnapshot = errors.New("the log does not reach back to a snapshot")
	errRewritten  = errors.New("the log has changed since it was last read")
)

// Servers returns the latest raft configuration in dataDir: that of the log, or
// else that of the newest snapshot. A server that never joined a cluster has none.
//
// It reads the header of each entry that is newer than that configuration and the
// snapshot. Raft takes a snapshot every 16,384 entries by default, which bounds the cost.
func Servers(disk machine.Disk, dataDir string) ([]consulapi.RaftServer, error) {
	reading, err := Read(disk, dataDir, Reading{})
	return reading.Servers, err
}

// Read is Servers for a caller that asks again and again. It reads only the entries that follow earlier,
// which must be from the same run of the server: a new cluster repeats the indexes and terms of an old one.
func Read(disk machine.Disk, dataDir string, earlier Reading) (Reading, error) {
	path, inWAL := storePath(disk, dataDir)
	if isBlank(disk, path) {
		return readWithoutLog(disk, dataDir)
	}
	file, err := disk.Open(path)
	if err != nil {
		return Reading{}, err
	}
	defer file.Close()

	for range attempts {
		known := newestSnapshot(disk, dataDir).reading()
		if earlier.Index > known.Index && earlier.Term != 0 {
			known = earlier
		}

		var latest Reading
		if inWAL {
			latest, err = latestInWAL(disk, filepath.Dir(path), openBolt(file), known)
		} else {
			latest, err = latestInBolt(openBolt(file), known)
		}
		if err == nil {
			return latest, nil
		}
		if errors.Is(err, errTooLong) {
			break
		}
		earlier = Reading{}
	}
	return Reading{}, fmt.Errorf("%s: %w", path, err)
}

func readWithoutLog(disk machine.Disk, dataDir string) (Reading, error) {
	snapshot := newestSnapshot(disk, dataDir)
	if snapshot.Index == 0 {
		return Reading{}, fmt.Errorf("%w in %s", ErrNoLog, filepath.Dir(DB(dataDir)))
	}
	return snapshot.reading(), nil
}

// ErrNoLog means that no server has ever started on the data directory.
var ErrNoLog = errors.New("there is no raft log to read")

// latestInBolt reads raft.db backwards, as far as known. It trusts only an unbroken run of entries.
func latestInBolt(db *boltFile, known Reading) (Reading, error) {
	// The index of each is 0 until an entry has been read.
	var newest, oldest entry
	err := db.backwards("logs", func(key []byte, value span) (bool, error) {
		e, err := readBoltEntry(key, value)
		if err != nil {
			return false, err
		}
		if oldest.index == 0 {
			newest = e
		} else if e.index != oldest.index-1 {
			return false, errUnreadable
		}
		oldest = e
		return e.kind != typeConfiguration && e.index > known.oldestToRead(), nil
	})
	if err != nil {
		return Reading{}, err
	}

	latest := Reading{Servers: known.Servers, Index: newest.index, Term: newest.term}
	switch {
	case oldest.kind == typeConfiguration && oldest.index > known.Index:
		latest.Servers, err = oldest.servers()
		return latest, err
	case known.Term != 0 && !known.endsAt(oldest):
		return Reading{}, errRewritten
	case oldest.index > known.Index+1:
		return Reading{}, errNoSnapshot
	case newest.index <= known.Index:
		return known, nil
	}
	return latest, nil
}

// oldestToRead is how far back a search goes. The entry of an earlier reading must be seen, to know that it still stands.
func (r Reading) oldestToRead() uint64 {
	if r.Term != 0 {
		return r.Index
	}
	return r.Index + 1
}
