//go:build unix

package lifecycle

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tinylib/msgp/msgp"
	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/internal/consul/raftlog"
)

// writeLog writes 100 entries. Only the first, a configuration of one server, differs from call to call.
func writeLog(t *testing.T, dataDir, id string) {
	t.Helper()
	const typeConfiguration = 5
	servers := msgp.AppendArrayHeader(msgp.AppendString(msgp.AppendMapHeader(nil, 1), "Servers"), 1)
	servers = msgp.AppendMapStrStr(servers, map[string]string{"ID": id})

	if err := os.MkdirAll(filepath.Dir(raftlog.DB(dataDir)), 0o700); err != nil {
		t.Fatal(err)
	}
	db, err := bbolt.Open(raftlog.DB(dataDir), 0o600, &bbolt.Options{NoSync: true})
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		logs, err := tx.CreateBucketIfNotExists([]byte("logs"))
		for index := uint64(1); index <= 100 && err == nil; index++ {
			entry := msgp.AppendUint64(msgp.AppendString(msgp.AppendMapHeader(nil, 4), "Index"), index)
			entry = msgp.AppendUint64(msgp.AppendString(entry, "Term"), 2)
			entry = msgp.AppendBytes(msgp.AppendString(entry, "Data"), servers)
			var kind uint64
			if index == 1 {
				kind = typeConfiguration
			}
			entry = msgp.AppendUint64(msgp.AppendString(entry, "Type"), kind)
			err = logs.Put(binary.BigEndian.AppendUint64(nil, index), entry)
		}
		return err
	})
	if err := errors.Join(err, db.Close()); err != nil {
		t.Fatal(err)
	}
}

func idBy(t *testing.T, cache *raftCache, dataDir, run string) string {
	t.Helper()
	servers, err := cache.servers(dataDir, run)
	if err != nil || len(servers) != 1 {
		t.Fatalf("got %v (%v)", servers, err)
	}
	return servers[0].ID
}

func TestTheCacheHoldsForOneRunOfAServer(t *testing.T) {
	lasting := new(raftCache)
	path := filepath.Join(t.TempDir(), "cache")
	for name, cache := range map[string]func() *raftCache{
		"a wait":  func() *raftCache { return lasting },
		"a probe": func() *raftCache { return &raftCache{path: path} },
	} {
		dataDir := t.TempDir()
		writeLog(t, dataDir, "old")
		idBy(t, cache(), dataDir, "first run")

		writeLog(t, dataDir, "new")
		if idBy(t, cache(), dataDir, "first run") != "old" {
			t.Errorf("%s has read the whole log again", name)
		}
		if idBy(t, cache(), dataDir, "second run") != "new" {
			t.Errorf("%s goes by the log of an earlier run", name)
		}
	}
}

func TestTheCacheReplacesNoOtherFile(t *testing.T) {
	dataDir := t.TempDir()
	writeLog(t, dataDir, "a")
	path := filepath.Join(t.TempDir(), "notes")
	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}

	idBy(t, &raftCache{path: path}, dataDir, "a run")

	if text, err := os.ReadFile(path); string(text) != "mine" {
		t.Errorf("it holds %q (%v)", text, err)
	}
}
