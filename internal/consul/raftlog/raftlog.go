package raftlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// Servers returns the latest raft configuration in dataDir: that of the log, or
// else that of the newest snapshot. A server that never joined a cluster has none.
func Servers(disk machine.Disk, dataDir string) (servers []consulapi.RaftServer, err error) {
	// Consul keeps to raft.db wherever there is one.
	path, inWAL := DB(dataDir), !machine.Exists(disk, DB(dataDir))
	if inWAL {
		path = WALMeta(dataDir)
	}
	file, err := disk.Open(path)
	if err != nil {
		return nil, fmt.Errorf("there is no raft log to read in %s", filepath.Dir(DB(dataDir)))
	}
	defer file.Close()
	// The server may reuse a page, or delete a segment, while it is read here.
	for range 3 {
		db, base := &boltFile{data: file}, append(Snapshots(disk, dataDir), Snapshot{})[0]
		if inWAL {
			servers, err = latestInWAL(disk, filepath.Dir(path), db, base)
		} else {
			servers, err = latestInBolt(db, base)
		}
		if err == nil {
			return servers, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

var errNoSnapshot = errors.New("the log does not reach back to a snapshot")

// latestInBolt reads the log backwards. It trusts only an unbroken run of entries.
func latestInBolt(db *boltFile, base Snapshot) (servers []consulapi.RaftServer, err error) {
	var next uint64
	found := false
	err = db.backwards("logs", func(key, value []byte) (bool, error) {
		e, err := decodeBoltEntry(value)
		if err != nil || len(key) != 8 || binary.BigEndian.Uint64(key) != e.index || next != 0 && e.index != next-1 {
			return false, errUnreadable
		}
		if e.index <= base.Index {
			return false, nil
		}
		if next, found = e.index, e.kind == typeConfiguration; found {
			servers, err = decodeServers(e.data)
		}
		return !found && e.index > base.Index+1, err
	})
	switch {
	case err != nil || found:
		return servers, err
	case next > base.Index+1:
		return nil, errNoSnapshot
	}
	return base.servers(), nil
}
