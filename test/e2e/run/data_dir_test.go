//go:build linux

package run

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestVoterRestartsOnAFullDisk(t *testing.T) {
	key := rig.NewKey(32)
	play := func(t *testing.T, again func(*e2e.Node)) {
		w := e2e.NewWorld(t)
		servers := w.Servers("-encrypt=" + key)
		voter := servers[0]
		voter.Mount("data", 0, "size=64m")
		w.Publish(servers...)
		for _, n := range servers {
			n.Run()
		}
		w.WaitHealthy(servers...)
		voter.Kill()
		voter.Beside().Launch("sh", "-c", "cat /dev/zero > data/filler").Exits(1)
		w.Publish(append(servers, w.Bare("one-more"))...)
		again(voter)
		w.WaitHealthy(servers...)
	}
	t.Parallel()
	t.Run("plain", func(t *testing.T) { play(t, e2e.AsPlainConsul) })
	t.Run("run", func(t *testing.T) { play(t, func(n *e2e.Node) { n.Run().WaitLog("no space left") }) })
	t.Run("disabled, with a key file", func(t *testing.T) {
		play(t, func(n *e2e.Node) {
			n.Run("--disable", "--gossip-key-file="+n.WriteFile("key", key)).WaitLog("no space left")
		})
	})
}

func lockFor(t *testing.T, path string) {
	t.Helper()
	f, err := os.Open(path)
	e2e.Must(t, err)
	t.Cleanup(func() { f.Close() })
	e2e.Must(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
}

func TestSomebodyElseLocksTheDataDirectory(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		n := w.Node("worker-1")
		e2e.Must(w.T, os.Mkdir(n.DataDir, 0o755))
		lockFor(w.T, n.DataDir)
		start(n)
		n.WaitUp()
	})
}

func TestWaitForOurOwnLockIsLoggedAndBounded(t *testing.T) {
	n := e2e.NewWorld(t).Node("worker-1")
	lockFor(t, n.WriteFile(filepath.Join(filepath.Dir(n.ConfigPath()), "lock"), ""))
	n.Run().WaitLog("waiting for another consul-init").Signal(syscall.SIGTERM)
	n.Exits(143)
	n.Run().WaitLog("going on without the lock").WaitUp()
}

// A pod that is deleted by force runs on for a moment beside its successor.
func TestAgentWaitsForItsFormerSelfToEnd(t *testing.T) {
	w := e2e.NewWorld(t)
	for _, former := range []*e2e.Node{w.SoleServer(), w.Node("web").Plain().WaitUp()} {
		successor := w.Bare(former.Name)
		successor.Args = former.Args
		successor.Run().WaitLog("let go of the data directory")
		former.Kill()
		successor.WaitUp()
	}
}
