//go:build linux

package prepare

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/nodeid"
	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// stored returns the files of a data directory, and fails on one that is torn
// or that others can read.
func stored(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, statErr := entry.Info()
		data, readErr := os.ReadFile(path)
		if err := errors.Join(statErr, readErr); err != nil {
			return err
		}
		name := entry.Name()
		_, notID := nodeid.Parse(string(data))
		switch {
		case info.Mode()&0o007 != 0:
			return fmt.Errorf("%s has mode %v", path, info.Mode())
		case strings.HasSuffix(name, ".json") && !json.Valid(data), strings.HasPrefix(name, "node-id") && notID != nil:
			return fmt.Errorf("%s is torn: %q", path, data)
		}
		if name != "lock" {
			files[name] = string(data)
		}
		return nil
	})
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	return files
}

func noTempFiles(t *testing.T, files map[string]string) {
	t.Helper()
	for name := range files {
		if strings.HasPrefix(name, ".") {
			t.Fatalf("%s was left behind", name)
		}
	}
}

func TestKillAtRandomInstants(t *testing.T) {
	w := e2e.NewWorld(t)
	w.ConsulInit = e2e.Tools.Release
	n := w.Node("host")
	random := rand.New(rand.NewPCG(1, 2))
	base := slices.Clone(n.Args)
	prepare := func(name string) *e2e.Node {
		n.Args = slices.Concat(base, []string{"-node=" + name})
		n.Env = []string{"CONSUL_INIT_GOSSIP_KEY=" + rig.NewKey(32)}
		return n.Prepare("--node-id-mode=random")
	}
	span := 20 * time.Millisecond
	interrupted := 0
	for i := range 1000 {
		// In turn: a new directory, one with an ID, and a clone whose ID gives way.
		name := "host"
		switch i % 3 {
		case 0:
			e2e.Must(t, os.RemoveAll(n.DataDir))
		case 2:
			name = "clone"
		}
		before := stored(t, n.DataDir)
		prepare(name)
		killAfter := time.Duration(random.Int64N(int64(span)))
		time.Sleep(killAfter)
		n.Kill()
		// The span follows the machine's speed, so that kills land all through a run.
		if n.State().Success() {
			span -= span / 10
		} else {
			span += span / 40
		}
		killed := stored(t, n.DataDir)
		prepare(name).Exits(0)
		after := stored(t, n.DataDir)
		noTempFiles(t, after)

		old := before["node-id"]
		id := after["node-id"]
		written := killed["node-id"]
		replacedWithBackup := id != old && after["node-id."+old+".bak"] == old
		switch {
		case name == "host" && old != "" && id != old, written != old && written != id:
			t.Fatalf("run %d: the ID went from %q over %q to %q", i, old, written, id)
		case name == "clone" && !replacedWithBackup:
			t.Fatalf("run %d: the clone kept its ID, or has no backup", i)
		case written != id && killed["agent.json"] != before["agent.json"], len(killed) > len(after):
			interrupted++
		}
	}
	t.Logf("%d kills came between the first write and the last", interrupted)
	if interrupted == 0 {
		t.Error("no kill came in the midst of the writes")
	}
}

func TestTwoAtOnceAgreeOnOneID(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("host", "-server")
	for range 50 {
		e2e.Must(t, os.RemoveAll(n.DataDir))
		racers := []*e2e.Node{n.Beside().Prepare(), n.Beside().Prepare(), n.Beside().Prepare()}
		for _, racer := range racers {
			racer.Exits(0)
		}
		files := stored(t, n.DataDir)
		noTempFiles(t, files)
		for _, racer := range racers {
			racer.WaitLog("id=" + files["node-id"])
		}
	}
}

func TestFullDisk(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("host", "-server")
	// Only the host sees its mounts, so its files are read from inside.
	files := func() (found map[string]string) {
		p := n.Beside().Launch("sleep", "60")
		defer p.Kill()
		return stored(t, e2e.ProcFile(p, "root")+n.DataDir)
	}
	resize := func(pages int) {
		e2e.Must(t, n.Do(func() error {
			return syscall.Mount("", n.DataDir, "", syscall.MS_REMOUNT, fmt.Sprintf("nr_blocks=%d", pages))
		}))
	}
	n.Mount("data", 0, "nr_blocks=1")
	// The agent's container needs the config, so it cannot do without that write.
	n.Beside().Launch("sh", "-c", "echo > data/filler").Exits(0)
	n.Prepare().Exits(73, "no space left", "Free some space")
	n.Beside().Launch("rm", "data/filler").Exits(0)
	// Each file needs a page. The ID gets the first, and the record of its name does without.
	n.Prepare().Exits(73, "no space left").WaitLog("node ID settled")
	noTempFiles(t, files())
	resize(2)
	n.Prepare().Exits(0)
	before := files()
	// Nothing has changed, so a full disk does not keep the agent down.
	n.Prepare().Exits(0)
	n.Prepare("--peer=10.77.0.1").Exits(73, "no space left")
	e2e.Must(t, n.Do(func() error { return syscall.Mount("", n.DataDir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "") }))
	n.Prepare().Exits(78, "read-only")
	n.Prepare("--skip=data-dir").Exits(0).WaitLog("read-only")
	n.Prepare("--skip=data-dir", "--peer=10.77.0.1").Exits(73, "read-only")
	if after := files(); len(before) != 2 || !maps.Equal(after, before) {
		t.Errorf("the files went from %v to %v", before, after)
	}
}

func TestRootLeavesFilesThatTheAgentCanRead(t *testing.T) {
	e2e.NeedsUsers(t)
	t.Parallel()
	for name, c := range map[string]struct {
		owner [2]int
		mode  fs.FileMode
	}{"the agent's directory": {[2]int{100, 1000}, 0o600}, "an fsGroup volume": {[2]int{0, 1000}, 0o640}} {
		t.Run(name, func(t *testing.T) {
			n := e2e.NewWorld(t).Node("worker-1")
			e2e.Must(t, errors.Join(os.Mkdir(n.DataDir, 0o770), os.Chown(n.DataDir, c.owner[0], c.owner[1]),
				os.Chmod(n.DataDir, 0o770)))
			n.Prepare().Exits(0)
			for _, file := range []string{n.ConfigPath(), n.Path("data/node-id")} {
				if info, err := os.Stat(file); err != nil || info.Mode() != c.mode || n.Owner(file) != c.owner {
					t.Errorf("%s belongs to %v: %v (%v)", file, n.Owner(file), info, err)
				}
			}
			n.User = &syscall.Credential{Uid: 100, Gid: 1000}
			if n.Plain("-config-file="+n.ConfigPath()).WaitUp().ID() != n.DerivedID() {
				t.Error("the agent has another ID")
			}
			n.Kill()
			n.Run().WaitUp()
		})
	}
}
