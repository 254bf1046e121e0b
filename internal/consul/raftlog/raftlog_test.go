package raftlog

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tinylib/msgp/msgp"
	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// logTerm is the term of every entry that runningServer writes.
const logTerm = 7

func encodeEntry(index, term, kind uint64, data []byte) []byte {
	out := msgp.AppendMapHeader(nil, 4)
	out = msgp.AppendBytes(msgp.AppendString(out, "Data"), data)
	out = msgp.AppendUint64(msgp.AppendString(out, "Index"), index)
	out = msgp.AppendUint64(msgp.AppendString(out, "Term"), term)
	return msgp.AppendUint64(msgp.AppendString(out, "Type"), kind)
}

func configuration(id string, suffrage int) []byte {
	out := msgp.AppendArrayHeader(msgp.AppendString(msgp.AppendMapHeader(nil, 1), "Servers"), 1)
	out = msgp.AppendMapHeader(out, 3)
	for _, text := range []string{"ID", id, "Address", "10.0.0.1:8300", "Suffrage"} {
		out = msgp.AppendString(out, text)
	}
	return msgp.AppendInt(out, suffrage)
}

// runningServer writes the entries from first to last with bbolt, and keeps its lock.
func runningServer(t testing.TB, first, last uint64, configurations map[uint64][]byte) string {
	dir := t.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "raft", "snapshots", "1"), 0o700); err != nil {
		t.Fatal(err)
	}
	db, err := bbolt.Open(filepath.Join(dir, "raft", "raft.db"), 0o600, &bbolt.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	if err := db.Update(func(tx *bbolt.Tx) error {
		logs, err := tx.CreateBucket([]byte("logs"))
		for index := first; index <= last && err == nil; index++ {
			// Some entries are longer than a page.
			value := encodeEntry(index, logTerm, 0, make([]byte, index%97*index%9000))
			if data := configurations[index]; data != nil {
				value = encodeEntry(index, logTerm, typeConfiguration, data)
			}
			err = logs.Put(binary.BigEndian.AppendUint64(nil, index), value)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestServers(t *testing.T) {
	const at100 = `{"Index": 100, "Configuration": {"Servers": [{"Suffrage": 0, "ID": "snapshot", "Address": "10.0.0.1:8300"}]}}`
	one := func(id string, voter bool) []consulapi.RaftServer {
		return []consulapi.RaftServer{{ID: id, Address: "10.0.0.1:8300", Voter: voter}}
	}
	type at = map[uint64][]byte
	for name, test := range map[string]struct {
		first, last    uint64
		configurations at
		snapshot       string
		want           []consulapi.RaftServer
		fails          bool
	}{
		"never in a cluster": {first: 1},
		"one small entry": {
			first: 1, last: 1,
			configurations: at{1: configuration("a", 0)},
			want:           one("a", true),
		},
		"the latest, far back": {
			first: 1, last: 2000,
			configurations: at{1: configuration("a", 0), 9: configuration("b", 1)},
			want:           one("b", false),
		},
		"the snapshot is newer": {
			first: 1, last: 200,
			configurations: at{100: configuration("a", 1)},
			snapshot:       at100,
			want:           one("snapshot", true),
		},
		"the log is newer": {
			first: 90, last: 200,
			configurations: at{101: configuration("a", 1)},
			snapshot:       at100,
			want:           one("a", false),
		},
		"the log follows the snapshot": {
			first: 101, last: 200,
			snapshot: at100,
			want:     one("snapshot", true),
		},
		"entries are missing between": {
			first: 102, last: 200,
			snapshot: at100,
			fails:    true,
		},
		"the configuration is not whole": {
			first: 1, last: 1,
			configurations: at{1: configuration("a", 0)[:20]},
			fails:          true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := runningServer(t, test.first, test.last, test.configurations)
			meta := filepath.Join(dir, "raft", "snapshots", "1", "meta.json")
			if err := os.WriteFile(meta, []byte(test.snapshot), 0o600); err != nil {
				t.Fatal(err)
			}
			got, err := Servers(machine.Local().Disk, dir)
			if (err != nil) != test.fails || !slices.Equal(got, test.want) {
				t.Errorf("got %v (%v), want %v", got, err, test.want)
			}
		})
	}
	if _, err := Servers(machine.Local().Disk, t.TempDir()); err == nil {
		t.Error("a directory without raft.db has an answer")
	}
}

// FuzzDamagedLog overwrites a part of a real file.
func FuzzDamagedLog(f *testing.F) {
	dir := runningServer(f, 1, 30, map[uint64][]byte{1: configuration("a", 0)})
	whole, err := os.ReadFile(DB(dir))
	if err != nil {
		f.Fatal(err)
	}
	for page := range uint32(8) {
		f.Add(page*4096+8, []byte{1, 0, 0xff, 0xff})
		f.Add(page*4096+20, []byte{0xff, 0xff, 0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, offset uint32, damage []byte) {
		data := bytes.Clone(whole)
		copy(data[offset%uint32(len(data)):], damage)
		found, err := latestInBolt(openBolt(bytes.NewReader(data)), Reading{})
		if err == nil && len(found.Servers) > len(data) {
			t.Errorf("%d servers in %d bytes", len(found.Servers), len(data))
		}
	})
}
