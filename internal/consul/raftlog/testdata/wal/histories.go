package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
	wal "github.com/hashicorp/raft-wal"
)

// history writes a log of many small segments. Each configuration has one server, whose ID says which it is.
type history struct {
	*wal.WAL
	dir string
}

func only(id string) raft.Configuration {
	return raft.Configuration{Servers: []raft.Server{{Suffrage: raft.Nonvoter, ID: raft.ServerID(id), Address: "10.0.0.1:8300"}}}
}

func (h history) write(first, last uint64, configurations map[uint64]string) {
	for index := first; index <= last; index++ {
		entry := &raft.Log{Index: index, Term: 1, Data: make([]byte, index%90)}
		if id, is := configurations[index]; is {
			entry.Type = raft.LogConfiguration
			entry.Data = raft.EncodeConfiguration(only(id))
		}
		check(h.StoreLog(entry))
	}
}

func (h history) snapshot(index uint64, id string) {
	_, transport := raft.NewInmemTransport("")
	sink := must(must(raft.NewFileSnapshotStore(filepath.Join(h.dir, "raft"), 2, nil)).Create(1, index, 1, only(id), index, transport))
	must(sink.Write([]byte("some state")))
	check(sink.Close())
}

func recordHistories() {
	type at = map[uint64]string
	for name, play := range map[string]func(history){
		"rotated": func(h history) { h.write(1, 200, at{1: "first", 20: "latest"}) },
		"truncated": func(h history) {
			h.write(1, 200, at{1: "first", 20: "latest", 102: "dropped", 190: "dropped too"})
			check(h.DeleteRange(101, 200))
			h.write(101, 110, nil)
		},
		"compacted": func(h history) {
			h.write(1, 200, at{1: "first", 140: "before"})
			h.snapshot(150, "latest")
			check(h.DeleteRange(1, 130))
		},
		"restored": func(h history) {
			h.write(1, 50, at{1: "first"})
			h.snapshot(900, "before")
			check(h.DeleteRange(1, 50))
			h.write(901, 905, at{903: "latest"})
		},
		"tail": func(h history) { h.write(1, 5, at{1: "first", 5: "latest"}) },
	} {
		dir := must(os.MkdirTemp("", "wal"))
		walDir := filepath.Join(dir, "raft", "wal")
		check(os.MkdirAll(walDir, 0o700))
		h := history{must(wal.Open(walDir, wal.WithSegmentSize(4096))), dir}
		play(h)
		check(errors.Join(h.SetUint64([]byte("CurrentTerm"), 1), h.Close()))
		pack(name+".zip", dir)
		check(os.RemoveAll(dir))
	}
}
