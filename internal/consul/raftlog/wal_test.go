package raftlog

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/internal/host/machine"
)

func idIn(t *testing.T, dir string) string {
	t.Helper()
	servers, err := Servers(machine.Local().Disk, dir)
	if err != nil {
		return "an error"
	}
	var ids []string
	for _, server := range servers {
		ids = append(ids, server.ID)
		if server.Voter != (server.ID == "server-0") {
			t.Errorf("%+v has the wrong vote", server)
		}
	}
	return strings.Join(ids, " ")
}

func TestServersInAWAL(t *testing.T) {
	for name, want := range map[string]string{
		"new":       "",
		"elected":   "server-0",
		"rotated":   "latest",
		"truncated": "latest",
		"compacted": "latest",
		"restored":  "latest",
		"tail":      "latest",
	} {
		dir := unpacked(t, name+".zip")
		// raft-wal holds this lock for as long as the server runs.
		held, err := bbolt.Open(WALMeta(dir), 0o644, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := idIn(t, dir); got != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
		held.Close()
	}
}

func firstSegment(t testing.TB, dir string) (path string, data []byte) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "raft", "wal", "*.wal"))
	data, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return paths[0], data
}

func TestATornTailIsLeftOut(t *testing.T) {
	dir := unpacked(t, "tail.zip")
	path, whole := firstSegment(t, dir)
	for at := bytes.Index(whole, []byte("latest")); at < len(bytes.TrimRight(whole, "\x00")); at++ {
		flipped := bytes.Clone(whole)
		flipped[at] ^= 0x40
		for _, torn := range [][]byte{whole[:at], flipped} {
			// A commit frame has three bytes that nothing reads.
			reserved := whole[at&^7] == commitFrame && at%8 > 0 && at%8 < frameNumberAt
			if reserved && len(torn) == len(whole) {
				continue
			}
			if err := os.WriteFile(path, torn, 0o600); err != nil {
				t.Fatal(err)
			}
			if got := idIn(t, dir); got != "first" {
				t.Fatalf("torn at byte %d, it gives %q", at, got)
			}
		}
	}
}

func TestAGapIsNoAnswer(t *testing.T) {
	sealed := unpacked(t, "rotated.zip")
	compacted := unpacked(t, "compacted.zip")
	path, _ := firstSegment(t, sealed)
	if err := errors.Join(os.Truncate(path, 600), os.RemoveAll(SnapshotDir(compacted))); err != nil {
		t.Fatal(err)
	}
	if got := idIn(t, sealed); got != "an error" {
		t.Errorf("a sealed segment that is cut short gives %q", got)
	}
	if got := idIn(t, compacted); got != "before" {
		t.Errorf("a log with no snapshot gives %q", got)
	}
}

func FuzzDamagedSegment(f *testing.F) {
	_, whole := firstSegment(f, unpacked(f, "tail.zip"))
	for at := range uint32(40) {
		f.Add(at*4, []byte{0xff, 0xff, 0xff, 0x03})
	}
	f.Fuzz(func(t *testing.T, offset uint32, damage []byte) {
		data := bytes.Clone(whole)
		copy(data[offset%uint32(len(data)):], damage)
		frames, err := segment{BaseIndex: 1}.scan(bytes.NewReader(data), Reading{})
		found := frames.verified()
		configuration, readErr := found.configuration.data.readAll()
		plausible := found.lastIndex <= uint64(len(data)) && readErr == nil && bytes.Contains(data, configuration)
		if err == nil && !plausible {
			t.Errorf("it found %+v", found)
		}
	})
}
