//go:build containers && life

package k8s_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/manual"
)

// TestAlternatives measures the servers' manifest with one choice undone at a time.
// Failed writes are its figures, and no failure. Pick one with -run.
func TestAlternatives(t *testing.T) {
	page := manual.Open(t, "kubernetes.md")
	n := startCluster(t)
	rollout := func(t *testing.T, n namespace) { n.roll(t, page.Commands(t, "Restart or upgrade the servers")) }

	for _, alternative := range []struct {
		name    string
		edits   []string
		measure func(*testing.T, namespace)
	}{
		{name: "as shipped", measure: rollout},
		{name: "no voter probe", edits: []string{" --voter,", ""}, measure: rollout},
		{name: "no leave", edits: []string{" --server,", ""}, measure: rollout},
		{
			name: "leave_on_terminate",
			edits: []string{
				" --server,", "",
				"update_check=true", "update_check=true, leave_on_terminate=true",
			},
			measure: rollout,
		},
		{
			name: "default waits",
			edits: []string{
				`drain_time = "1s"`, `drain_time = "5s"`,
				`stabilization_time = "2s"`, `stabilization_time = "10s"`,
			},
			measure: rollout,
		},
		{
			name: "minReadySeconds for the voter probe",
			edits: []string{
				" --voter,", "",
				"  replicas: 3\n", "  replicas: 3\n  minReadySeconds: 25\n",
			},
			measure: rollout,
		},
		{name: "a crash as shipped", measure: followerIsAway},
		{name: "a crash without min_quorum", edits: []string{"min_quorum = 3", "min_quorum = 0"}, measure: followerIsAway},
	} {
		t.Run(alternative.name, func(t *testing.T) {
			n.editServers(t, alternative.edits)
			t.Cleanup(func() {
				n.Run(t, "kubectl delete namespace consul --wait=false; "+kubectl+"delete pods --all --grace-period=1")
				n.Run(t, "kubectl delete namespace consul --ignore-not-found --timeout=2m; rm -r my-consul")
			})
			n.Run(t, page.Commands(t, "Deploy"))
			n.asManager(t).step(t, "measure", alternative.measure)
		})
	}
}

// editServers gives the reader's copy of server.yaml these pairs of old and new text.
func (n namespace) editServers(t *testing.T, edits []string) {
	t.Helper()
	const path = "deploy/kubernetes/server.yaml"
	shipped, err := os.ReadFile(filepath.Join(manual.Repository(t), path))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(string(shipped), edits[i]) {
			t.Fatalf("%s no longer holds %q", path, edits[i])
		}
	}
	n.Feed(t, strings.NewReader(strings.NewReplacer(edits...).Replace(string(shipped))), "cat > "+path)
}
