//go:build linux

package checks

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestDataDirFaults(t *testing.T) {
	const peersJSON = `[{"id": "` + e2e.SomeID + `", "address": "10.77.0.10:8300"}]`
	keyring := func(file, content, says, dies string) fault {
		return fault{
			args:   []string{"-server"},
			files:  map[string]string{"data/serf/" + file: content},
			check:  "data-dir",
			status: "fail",
			says:   []string{file, says, "Restore"},
			dies:   dies,
		}
	}
	afterACluster := func(recovery string) func(*e2e.Node) {
		return func(n *e2e.Node) {
			n.World.WaitHealthy(n.Plain())
			n.Stop()
			n.WriteFile("data/raft/peers.json", strings.ReplaceAll(recovery, e2e.SomeID, n.ReadFile("data/node-id")))
		}
	}
	runFaults(t, map[string]fault{
		"none": {
			args:   []string{"-data-dir="},
			check:  "data-dir",
			status: "fail",
			says:   []string{"required"},
			dies:   "data_dir cannot be empty",
		},
		"not yet there": {
			args:   []string{"-data-dir=a/b/c"},
			check:  "data-dir",
			status: "ok",
			says:   []string{"can be created"},
		},
		"a file": {
			files:  map[string]string{"data": ""},
			check:  "data-dir",
			status: "fail",
			says:   []string{"not a directory"},
			dies:   "not a directory",
		},
		"read-only": {
			setUp:  func(n *e2e.Node) { n.Mount("data", syscall.MS_RDONLY, "") },
			check:  "data-dir",
			status: "fail",
			says:   []string{"read-only"},
			dies:   "read-only file system",
		},
		"empty keyring":   keyring("local.keyring", "", "empty", "unexpected end of JSON"),
		"short keyring":   keyring("local.keyring", `["`+e2e.Key32[:30], "cut short", "unexpected end of JSON"),
		"keyless keyring": keyring("local.keyring", `[]`, "no key", "no keys present"),
		"bad WAN keyring": keyring("remote.keyring", `["AAAA"]`, "3 bytes", "key size must be"),
		"peers.json, no state": {
			args:   []string{"-server"},
			files:  map[string]string{"data/raft/peers.json": peersJSON, "data/raft/peers.info": ""},
			check:  "data-dir",
			status: "fail",
			says:   []string{"no raft state"},
			dies:   "refused to recover cluster",
		},
		"peers.json, no peers.info": {
			args:   []string{"-server"},
			files:  map[string]string{"data/raft/peers.json": peersJSON},
			check:  "data-dir",
			status: "warn",
			says:   []string{"will delete"},
		},
		"peers.json in the old format": {
			args:   []string{"-server", "-bootstrap"},
			setUp:  afterACluster(`["10.77.0.10:8300"]`),
			check:  "data-dir",
			status: "fail",
			says:   []string{"peers.json is invalid"},
			dies:   "failed to parse peers.json",
		},
		"a real recovery": {
			args:   []string{"-server", "-bootstrap"},
			setUp:  afterACluster(peersJSON),
			check:  "data-dir",
			status: "ok",
		},
	})
}

func TestDataDirOfAnotherUser(t *testing.T) {
	e2e.NeedsUsers(t)
	asAgent := func(owned ...string) func(*e2e.Node) {
		return func(n *e2e.Node) {
			for _, name := range owned {
				e2e.Must(n.T, os.Chown(n.Path(name), 100, 1000))
			}
			n.User = &syscall.Credential{Uid: 100, Gid: 1000}
		}
	}
	runFaults(t, map[string]fault{
		"root's directory": {
			files: map[string]string{"data/lost+found/x": ""}, setUp: asAgent(),
			check: "data-dir", status: "fail", says: []string{"root", "uid 100", "fsGroup"}, dies: "permission denied",
		},
		"root's, and closed": {
			files:  map[string]string{"data/node-id": e2e.SomeID},
			check:  "data-dir",
			status: "fail",
			says:   []string{"root", "uid 100", "0700"},
			dies:   "permission denied",
			setUp: func(n *e2e.Node) {
				e2e.Must(n.T, os.Chmod(n.DataDir, 0o700))
				asAgent()(n)
			},
		},
		"what root left inside": {
			files: map[string]string{"data/serf/local.snapshot": ""}, setUp: asAgent("data"),
			check: "data-dir", status: "fail", says: []string{"local.snapshot", "chown -R"}, dies: "permission denied",
		},
	})
}

func TestDataDirInUse(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Client("worker-1").Run()
	w.WaitHealthy(server, client)

	second := w.Client("worker-2", "-data-dir="+client.DataDir)
	second.Run().Exits(78, "in use by a running agent")
	second.Plain().WaitLog("conflicting node ID")

	second = w.Node("server-1", "-server", "-data-dir="+server.DataDir)
	second.Run().Exits(78, "in use by a running agent", "raft.db")
	// Consul waits for the lock without end, and without a word.
	second.Plain().WaitLog("Starting Consul agent")
	w.Until("Consul has come to the lock", func() error { return hasOpen(second, server.Path("data/raft/raft.db")) })
	if _, err := second.API().NodeID(); err == nil {
		t.Error("Consul started on a locked raft.db")
	}
	// It goes on once the lock is free, so nothing else was holding it.
	server.Kill()
	second.WaitUp()
}

func hasOpen(n *e2e.Node, path string) error {
	descriptors, err := filepath.Glob(e2e.ProcFile(n, "fd/*"))
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); target == path {
			return nil
		}
	}
	return errors.Join(errors.New(path+" is not open"), err)
}

func TestADamagedRaftSnapshot(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.SoleServer()
	n.Beside().Launch(e2e.Tools.Consul, "snapshot", "save", "backup.snap").Exits(0)
	n.Stop()
	n.DrawsNoWarning()
	paths, _ := filepath.Glob(n.Path("data/raft/snapshots/*/state.bin"))
	if len(paths) != 1 {
		t.Fatalf("the snapshots are %v", paths)
	}
	state := n.ReadFile(paths[0])
	n.WriteFile(paths[0], state[:len(state)-1]+"?")
	n.Finds("data-dir", "fail", "is damaged", "If the other servers have a leader", "If there are none")
	n.WriteFile(paths[0], strings.Repeat("\x00", len(state)))
	n.Run().Exits(78, "is damaged")
	n.Plain().WaitLog("failed to load any existing snapshots")
}

func TestSnapshotsThatAreGone(t *testing.T) {
	n := e2e.NewWorld(t).SoleServer("-hcl=raft_trailing_logs = 2")
	n.Stores("key")
	n.Beside().Launch(e2e.Tools.Consul, "snapshot", "save", "backup.snap").Exits(0)
	n.Stop()
	n.DrawsNoWarning()

	e2e.Must(t, os.RemoveAll(n.Path("data/raft/snapshots")))
	n.Finds("data-dir", "fail", "neither in the log nor in a snapshot")
	n.Plain().WaitLog("log not found")
}

// withWAL gives the node the raft log of a newer server.
func withWAL(n *e2e.Node) *e2e.Node {
	archive, err := zip.OpenReader("../../../internal/consul/raftlog/testdata/wal/elected.zip")
	e2e.Must(n.T, err)
	defer archive.Close()
	e2e.Must(n.T, os.CopyFS(n.DataDir, archive))
	return n
}

// No Consul that the tests can have keeps a WAL, so none is started here.
func TestWALOfAnotherUserOrServer(t *testing.T) {
	e2e.NeedsUsers(t)
	n := withWAL(e2e.NewWorld(t).Node("host", "-server"))
	held, err := bbolt.Open(n.Path("data/raft/wal/wal-meta.db"), 0o644, nil)
	e2e.Must(t, err)
	n.Run().Exits(78, "in use by a running agent", "wal-meta.db")
	e2e.Must(t, held.Close())

	for _, name := range []string{"data", "data/raft"} {
		e2e.Must(t, os.Chown(n.Path(name), 100, 1000))
	}
	n.User = &syscall.Credential{Uid: 100, Gid: 1000}
	n.Run().Exits(78, "raft/wal belongs to root", "uid 100")
}

func TestOldConsulDoesNotStartOverANewerLog(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.Node("server-0", "-server", "-bootstrap")
	server.WriteFile("data/node-id", e2e.SomeID)
	archive, err := zip.OpenReader("../../../internal/consul/raftlog/testdata/wal/elected.zip")
	e2e.Must(t, err)
	defer archive.Close()
	e2e.Must(t, os.CopyFS(server.DataDir, archive))

	before := server.ListFiles()
	server.Finds("data-dir", "fail", "raft/wal", "1.15 or later")
	server.Run().Exits(78, "would start empty", "1.15 or later")
	if after := server.ListFiles(); !slices.Equal(before, after) {
		t.Errorf("the files changed from %q to %q", before, after)
	}
	// Plain Consul founds an empty cluster there.
	server.Plain().WaitLog("New leader elected")
}
