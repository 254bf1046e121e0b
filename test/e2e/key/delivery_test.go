//go:build linux

package key

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestDevAgentGetsTheKey(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Bare("dev")
	n.Args = []string{"-dev", "-client=0.0.0.0", "-hcl=disable_update_check=true"}
	n.Env = []string{"TMPDIR=" + n.Dir}
	n.Run("--require-encryption").Exits(78, "key")
	n.Run("--require-encryption", "--gossip-key-file="+n.WriteFile("key", e2e.Key32)).WaitUp()
	n.Tool(nil, "wait", "--timeout=1m").Exits(0)
	w.Until("it uses the key", func() error {
		rings, err := n.API().Operator().KeyringList(nil)
		if err == nil && rings[0].Keys[e2e.Key32] == 0 {
			t.Fatal("it has another key")
		}
		return err
	})
}

func TestMisspeltKeyVariableStopsTheStart(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("worker-1")
	n.Env = []string{"CONSUL_INIT_GOSSIP_KEYFILE=" + n.WriteFile("key", e2e.Key32)}
	n.Run().Exits(64, "CONSUL_INIT_GOSSIP_KEYFILE", "CONSUL_INIT_GOSSIP_KEY_FILE")
	n.Env = []string{"CONSUL_INIT_TIMOUT=1s", "CONSUL_INIT_PORT=tcp://10.0.0.1:80"}
	n.Finds("arguments", "warn", "did you mean CONSUL_INIT_TIMEOUT?")
}

func TestDisableStillPassesTheKeyAndPeers(t *testing.T) {
	w := e2e.NewWorld(t)
	key := rig.NewKey(32)
	server := w.SoleServer("-encrypt=" + key)
	client := w.Node("worker-1")
	client.Env = []string{"CONSUL_INIT_DISABLE=true", "CONSUL_INIT_GOSSIP_KEY=" + key, "CONSUL_INIT_PEER=" + e2e.Service}
	w.WaitHealthy(server, client.Run())
	if client.Logged("waiting for peers") || client.ID() == client.DerivedID() {
		t.Error("--disable still gated, or chose the ID")
	}
}
