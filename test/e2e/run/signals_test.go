//go:build linux

package run

import (
	"slices"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestSignalEndsTheWait(t *testing.T) {
	w := e2e.NewWorld(t)
	w.DNS.Serve(rig.Silent)
	n := w.Servers()[0]
	before := n.ListFiles()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		n.Run().WaitLog("waiting for peers").Signal(signal)
		n.Exits(128+int(signal), "stopped by signal")
	}
	if !slices.Equal(n.ListFiles(), before) {
		t.Error("it wrote something")
	}
}

func TestReloadDuringTheWait(t *testing.T) {
	w := e2e.NewWorld(t)
	client := w.Client("worker-1").Run("--timeout=80s").WaitLog("peers missing")
	client.Signal(syscall.SIGHUP)
	w.WaitHealthy(w.SoleServer(), client)
}
