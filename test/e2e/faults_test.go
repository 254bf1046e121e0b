//go:build linux

package e2e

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
	w := newWorld(t)
	n, random := w.node("host"), rand.New(rand.NewPCG(1, 2))
	base := slices.Clone(n.args)
	prepare := func(name string) *node {
		n.args, n.env = slices.Concat(base, words("-node="+name)), []string{"CONSUL_INIT_GOSSIP_KEY=" + rig.NewKey(32)}
		return n.prepare("--node-id-mode=random")
	}
	span, interrupted := 20*time.Millisecond, 0
	for i := range 1000 {
		// In turn: a new directory, one with an ID, and a clone whose ID gives way.
		name := "host"
		switch i % 3 {
		case 0:
			must(t, os.RemoveAll(n.data))
		case 2:
			name = "clone"
		}
		before := stored(t, n.data)
		prepare(name)
		time.Sleep(time.Duration(random.Int64N(int64(span))))
		n.Kill()
		// The span follows the machine's speed, so that kills land all through a run.
		if n.State().Success() {
			span -= span / 10
		} else {
			span += span / 40
		}
		killed := stored(t, n.data)
		prepare(name).exits(0)
		after := stored(t, n.data)
		noTempFiles(t, after)

		old, id := before["node-id"], after["node-id"]
		switch written := killed["node-id"]; {
		case name == "host" && old != "" && id != old, written != old && written != id:
			t.Fatalf("run %d: the ID went from %q over %q to %q", i, old, written, id)
		case name == "clone" && (id == old || after["node-id."+old+".bak"] != old):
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
	w := newWorld(t)
	n := w.node("host", "-server")
	for range 50 {
		must(t, os.RemoveAll(n.data))
		racers := []*node{n.beside().prepare(), n.beside().prepare(), n.beside().prepare()}
		each(racers, func(racer *node) { racer.exits(0) })
		files := stored(t, n.data)
		noTempFiles(t, files)
		each(racers, func(racer *node) { racer.logs("id=" + files["node-id"]) })
	}
}

func TestFullDisk(t *testing.T) {
	w := newWorld(t)
	n := w.node("host", "-server")
	// Only the host sees its mounts, so its files are read from inside.
	files := func() (found map[string]string) {
		p := n.beside().start("sleep", "60")
		defer p.Kill()
		return stored(t, procFile(p, "root")+n.data)
	}
	resize := func(pages int) {
		must(t, n.Do(func() error {
			return syscall.Mount("", n.data, "", syscall.MS_REMOUNT, fmt.Sprintf("nr_blocks=%d", pages))
		}))
	}
	n.mount("data", 0, "nr_blocks=1")
	// The agent's container needs the config, so it cannot do without the first write.
	n.beside().start("sh", "-c", "echo > data/filler").exits(0)
	n.prepare().exits(73, "no space left", "Free some space")
	n.beside().start("rm", "data/filler").exits(0)
	// Each of the three files needs a page, so the two of the ID fail in their turn.
	for pages := 1; pages < 3; pages++ {
		resize(pages)
		n.prepare().exits(0, "no space left", "starts all the same")
		noTempFiles(t, files())
	}
	resize(3)
	n.prepare().exits(0)
	before := files()
	// Nothing has changed, so a full disk does not keep the agent down.
	n.prepare().exits(0)
	n.prepare("--peer=10.77.0.1").exits(73, "no space left")
	must(t, n.Do(func() error { return syscall.Mount("", n.data, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "") }))
	n.prepare().exits(78, "read-only")
	n.prepare("--skip=data-dir").exits(0).logs("read-only")
	n.prepare("--skip=data-dir", "--peer=10.77.0.1").exits(73, "read-only")
	if after := files(); len(before) != 3 || !maps.Equal(after, before) {
		t.Errorf("the files went from %v to %v", before, after)
	}
}

func TestRootLeavesFilesThatTheAgentCanRead(t *testing.T) {
	needsUsers(t)
	t.Parallel()
	for name, c := range map[string]struct {
		owner [2]int
		mode  fs.FileMode
	}{"the agent's directory": {[2]int{100, 1000}, 0o600}, "an fsGroup volume": {[2]int{0, 1000}, 0o640}} {
		t.Run(name, func(t *testing.T) {
			n := newWorld(t).node("worker-1")
			must(t, errors.Join(os.Mkdir(n.data, 0o770), os.Chown(n.data, c.owner[0], c.owner[1]), os.Chmod(n.data, 0o770)))
			n.prepare().exits(0)
			for _, file := range []string{n.out(), n.path("data/node-id")} {
				if info, err := os.Stat(file); err != nil || info.Mode() != c.mode || n.owner(file) != c.owner {
					t.Errorf("%s belongs to %v: %v (%v)", file, n.owner(file), info, err)
				}
			}
			n.user = &syscall.Credential{Uid: 100, Gid: 1000}
			if n.plain("-config-file="+n.out()).up().id() != n.derivedID() {
				t.Error("the agent has another ID")
			}
			n.Kill()
			n.run().up()
		})
	}
}
