package raftlog

import (
	"encoding/binary"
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

// Servers returns the latest raft configuration in dataDir: that of the log, or
// else that of the newest snapshot. A server that never joined a cluster has none.
func Servers(disk machine.Disk, dataDir string) ([]consulapi.RaftServer, error) {
	path, inWAL := storePath(disk, dataDir)
	file, err := disk.Open(path)
	if err != nil {
		return nil, fmt.Errorf("there is no raft log to read in %s", filepath.Dir(DB(dataDir)))
	}
	defer file.Close()

	for range attempts {
		db := &boltFile{data: file}
		snapshot := newestSnapshot(disk, dataDir)
		var servers []consulapi.RaftServer
		if inWAL {
			servers, err = latestInWAL(disk, filepath.Dir(path), db, snapshot)
		} else {
			servers, err = latestInBolt(db, snapshot)
		}
		if err == nil {
			return servers, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

var errNoSnapshot = errors.New("the log does not reach back to a snapshot")

// latestInBolt reads raft.db backwards, as far as the snapshot. It trusts only an unbroken run of entries.
func latestInBolt(db *boltFile, snapshot Snapshot) ([]consulapi.RaftServer, error) {
	// oldest is the last entry that was read. Its index is 0 until there is one.
	var oldest entry
	err := db.backwards("logs", func(key, value []byte) (bool, error) {
		e, err := decodeBoltEntry(value)
		keyMatches := len(key) == 8 && binary.BigEndian.Uint64(key) == e.index
		unbroken := oldest.index == 0 || e.index == oldest.index-1
		if err != nil || !keyMatches || !unbroken {
			return false, errUnreadable
		}
		if e.index <= snapshot.Index {
			return false, nil
		}
		oldest = e
		return e.kind != typeConfiguration && e.index > snapshot.Index+1, nil
	})

	switch {
	case err != nil:
		return nil, err
	case oldest.kind == typeConfiguration:
		return decodeServers(oldest.data)
	case oldest.index > snapshot.Index+1:
		return nil, errNoSnapshot
	}
	return snapshot.servers(), nil
}
