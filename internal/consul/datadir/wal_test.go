package datadir

import (
	"archive/zip"
	"errors"
	"os"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// unpacked returns a data directory that raft-wal wrote; testdata/wal/main.go says how.
func unpacked(t *testing.T, name string) string {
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
		if has, err := HasRaftState(disk, dir); has != want || err != nil {
			t.Errorf("%s gives %v, %v", name, has, err)
		}

		// raft-wal opens the file just so, for as long as the server runs.
		held, err := bbolt.Open(WALMeta(dir), 0o644, nil)
		if err != nil {
			t.Fatal(err)
		}
		if has, err := HasRaftState(disk, dir); !has || !errors.Is(err, machine.ErrLocked) {
			t.Errorf("%s, locked, gives %v, %v", name, has, err)
		}
		held.Close()
	}
}
