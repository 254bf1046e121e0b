package raftlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// lastIn gives the position as term/index.
func lastIn(dir string) string {
	term, index, err := Last(machine.Local().Disk, dir)
	if err != nil {
		return "an error"
	}
	return fmt.Sprintf("%d/%d", term, index)
}

func TestLastInRaftDB(t *testing.T) {
	const at100 = `{"Index": 100, "Term": 5}`
	for name, test := range map[string]struct {
		first, last    uint64
		snapshot, want string
	}{
		"no entry":              {first: 1, want: "0/0"},
		"only a log":            {first: 1, last: 300, want: "7/300"},
		"only a snapshot":       {first: 1, snapshot: at100, want: "5/100"},
		"the snapshot is newer": {first: 1, last: 99, snapshot: at100, want: "5/100"},
		"both end together":     {first: 1, last: 100, snapshot: at100, want: "7/100"},
		"the log is newer":      {first: 90, last: 101, snapshot: at100, want: "7/101"},
	} {
		dir := runningServer(t, test.first, test.last, nil)
		meta := filepath.Join(SnapshotDir(dir), "1", "meta.json")
		if err := os.WriteFile(meta, []byte(test.snapshot), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := lastIn(dir); got != test.want {
			t.Errorf("%s gives %s, want %s", name, got, test.want)
		}
	}
}

func TestLastWithoutALog(t *testing.T) {
	for dir, want := range map[string]string{
		t.TempDir():                    "0/0",
		dirWith(t, "raft/raft.db", ""): "0/0",
		dirWith(t, "raft/snapshots/2-10-1/meta.json", `{"Index": 10, "Term": 2}`): "2/10",
		dirWith(t, "raft/raft.db", strings.Repeat("junk", 5000)):                  "an error",
	} {
		if got := lastIn(dir); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLastInAWAL(t *testing.T) {
	for name, want := range map[string]string{
		"new":       "0/0",
		"elected":   "2/2",
		"rotated":   "1/200",
		"truncated": "1/110",
		"compacted": "1/200",
		"restored":  "1/905",
		"tail":      "1/5",
	} {
		if got := lastIn(unpacked(t, name+".zip")); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}
