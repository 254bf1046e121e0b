//go:build linux

package lifecycle

import (
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"
	"go.yaml.in/yaml/v3"

	"github.com/consul-init/consul-init/test/e2e"
)

// chartConfig returns a flag for the servers' ConfigMap of HashiCorp's chart, with what our post-renderer adds to it.
func chartConfig(w *e2e.World) string {
	text, err := os.ReadFile("../../../deploy/helm/kustomization.yaml")
	e2e.Must(w.T, err)
	var kustomization struct{ Patches []struct{ Patch string } }
	e2e.Must(w.T, yaml.Unmarshal(text, &kustomization))

	mount := w.Bare("config-map")
	mount.WriteFile("config/server.json", `{"leave_on_terminate": true}`)
	for _, patch := range kustomization.Patches {
		var configMap struct{ Data map[string]string }
		e2e.Must(w.T, yaml.Unmarshal([]byte(patch.Patch), &configMap))
		for name, content := range configMap.Data {
			mount.WriteFile("config/"+name, content)
		}
	}
	return "-config-dir=" + mount.Path("config")
}

func TestAServerOfTheChartKeepsItsVoteWhenTheHookRefuses(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Formed(e2e.UnderRun, chartConfig(w), "-hcl=autopilot { cleanup_dead_servers = false }")
	w.LeaderFirst(servers)
	servers[2].Kill()

	servers[1].Tool(nil, "leave", "--server", "--timeout=1m").Exits(69, "keeps its vote")
	servers[1].Stop()

	raft, err := servers[0].API().Operator().RaftGetConfiguration(&api.QueryOptions{AllowStale: true})
	e2e.Must(t, err)
	if len(raft.Servers) != 3 || servers[1].Logged("server starting leave") {
		t.Errorf("it has left, and raft has %d servers", len(raft.Servers))
	}
}

func TestTheOnlyServerWaitsForNoQuorum(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.Node("server-0", "-server", "-bootstrap-expect=1", chartConfig(w)).Run()
	server.Stores("ours")

	// With no --timeout, a wait would last for ever.
	hook := server.Tool(nil, "wait", "--can-stop").Exits(69, "it is the only server")
	if strings.Contains(hook.Output(), "waiting for") {
		t.Errorf("it has waited:\n%s", hook.Output())
	}
}
