package raftlog

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// unpacked returns a data directory that raft-wal wrote; testdata/wal/main.go says how.
func unpacked(t testing.TB, name string) string {
	t.Helper()
	archive, err := zip.OpenReader("testdata/wal/" + name)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	dir := t.TempDir()
	if err := os.CopyFS(dir, archive); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestRaftStateInAWAL(t *testing.T) {
	disk := machine.Local().Disk
	for name, want := range map[string]bool{"new.zip": false, "elected.zip": true} {
		dir := unpacked(t, name)
		if has, _, err := HasState(disk, dir); has != want || err != nil {
			t.Errorf("%s gives %v, %v", name, has, err)
		}

		// raft-wal opens the file just so, for as long as the server runs.
		held, err := bbolt.Open(WALMeta(dir), 0o644, nil)
		if err != nil {
			t.Fatal(err)
		}
		if has, _, err := HasState(disk, dir); !has || !errors.Is(err, ErrLocked) {
			t.Errorf("%s, locked, gives %v, %v", name, has, err)
		}
		held.Close()
	}
}

func dirWith(t *testing.T, name, content string) string {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestHasState(t *testing.T) {
	for _, c := range []struct {
		name, content string
		has, damaged  bool
	}{
		{"raft/raft.db", "", false, false},
		{"raft/raft.db", strings.Repeat("junk", 5000), true, true},
		{"raft/snapshots/2-10-1/meta.json", "{}", true, false},
		{"raft/snapshots/2-10-1.tmp/meta.json", "{}", false, false},
		{"raft/wal/wal-meta.db", "", false, false},
		{"raft/wal/wal-meta.db", strings.Repeat("junk", 5000), true, true},
	} {
		if has, _, err := HasState(machine.Local().Disk, dirWith(t, c.name, c.content)); has != c.has || (err != nil) != c.damaged {
			t.Errorf("%s gives %v, %v", c.name, has, err)
		}
	}
}
