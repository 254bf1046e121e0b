package raftlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// The numbers are hashicorp/raft's.
const (
	typeConfiguration = 5
	suffrageVoter     = 0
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
			servers, err = latest(db, base)
		}
		if err == nil {
			return servers, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", path, err)
}

var errNoSnapshot = errors.New("the log does not reach back to a snapshot")

// latest reads the log backwards. It trusts only an unbroken run of entries.
func latest(db *boltFile, base Snapshot) (servers []consulapi.RaftServer, err error) {
	var next uint64
	found := false
	err = db.backwards("logs", func(key, value []byte) (bool, error) {
		e, err := decodeEntry(value)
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

type entry struct {
	index, kind uint64
	data        []byte
}

func decodeEntry(value []byte) (e entry, err error) {
	_, err = readFields(value, func(name string, in []byte) (rest []byte, err error) {
		switch name {
		case "Index":
			e.index, rest, err = msgp.ReadUint64Bytes(in)
		case "Type":
			e.kind, rest, err = msgp.ReadUint64Bytes(in)
		case "Data":
			if msgp.IsNil(in) {
				return msgp.Skip(in)
			}
			// This takes both a string and bytes, which versions mix.
			e.data, rest, err = msgp.ReadMapKeyZC(in)
		default:
			rest, err = msgp.Skip(in)
		}
		return rest, err
	})
	return e, err
}

func decodeServers(data []byte) (servers []consulapi.RaftServer, err error) {
	_, err = readFields(data, func(name string, in []byte) ([]byte, error) {
		if name != "Servers" {
			return msgp.Skip(in)
		}
		count, rest, err := msgp.ReadArrayHeaderBytes(in)
		for ; err == nil && count > 0; count-- {
			var server consulapi.RaftServer
			server, rest, err = decodeServer(rest)
			servers = append(servers, server)
		}
		return rest, err
	})
	return servers, err
}

func decodeServer(data []byte) (s consulapi.RaftServer, rest []byte, err error) {
	rest, err = readFields(data, func(name string, in []byte) (rest []byte, err error) {
		switch name {
		case "ID":
			s.ID, rest, err = msgp.ReadStringBytes(in)
		case "Address":
			s.Address, rest, err = msgp.ReadStringBytes(in)
		case "Suffrage":
			var suffrage int64
			suffrage, rest, err = msgp.ReadInt64Bytes(in)
			s.Voter = suffrage == suffrageVoter
		default:
			rest, err = msgp.Skip(in)
		}
		return rest, err
	})
	return s, rest, err
}

// readFields calls readValue for each key of a MessagePack map.
func readFields(data []byte, readValue func(name string, in []byte) ([]byte, error)) ([]byte, error) {
	count, rest, err := msgp.ReadMapHeaderBytes(data)
	for ; err == nil && count > 0; count-- {
		var name string
		if name, rest, err = msgp.ReadStringBytes(rest); err == nil {
			rest, err = readValue(name, rest)
		}
	}
	return rest, err
}
