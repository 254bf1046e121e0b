//go:build linux

package run

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestRollingOnAndOffKeepsQuorumAndIDs(t *testing.T) {
	w := e2e.NewWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	servers := w.Formed(e2e.AsPlainConsul, key, "-retry-interval=1s")
	all := append(slices.Clone(servers), w.Client("worker-1", key).Plain())
	w.WaitHealthy(all...)
	for round, restart := range []func(*e2e.Node){e2e.UnderRun, e2e.AsPlainConsul} {
		for i, n := range all {
			before := n.ID()
			n.Stop()
			n.DrawsNoWarning()
			w.Until("the others take a write", func() error {
				_, err := servers[(i+1)%3].API().KV().Put(&api.KVPair{Key: fmt.Sprint(round, i)}, nil)
				return err
			})
			restart(n)
			w.WaitHealthy(all...)
			if after := n.ID(); after != before {
				t.Fatalf("%s went from ID %s to %s", n.Name, before, after)
			}
			if round == 0 && i < 3 {
				n.WaitLog("gossip-key: peer")
			}
		}
	}
}
