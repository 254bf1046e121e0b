//go:build containers

package image_test

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

// TestPostRenderer needs no cluster. `make test-chart` runs what it renders.
func TestPostRenderer(t *testing.T) {
	sandbox.Program(t, "helm")
	helm := sandbox.Host().In(manual.Repository(t)).With("HELM_DATA_HOME=" + t.TempDir())
	helm.Run(t, "helm plugin install deploy/helm")
	const render = "helm template test/containers/k8s/testdata/chart " +
		"--values test/containers/k8s/testdata/release.yaml --values deploy/helm/values.yaml "

	rendered := helm.Run(t, render+"--post-renderer consul-init")
	for text, want := range map[string]int{
		"image: " + dropInImage: 2,
		"name: their-gossip":    2,
		"kv_max_value_size":     1,
		// The clients keep the chart's probe, so these stand once each.
		"--voter":            1,
		"curl":               1,
		"leave --server":     1,
		"rejoin_after_leave": 1,
		// The chart turns it on, and a file that Consul reads later turns it off.
		`"leave_on_terminate": true`:                           1,
		`zz-consul-init.json: '{"leave_on_terminate": false}'`: 1,
	} {
		if got := strings.Count(rendered, text); got != want {
			t.Errorf("%q stands %d times, want %d:\n%s", text, got, want, rendered)
		}
	}
	_, err := helm.Try(render + "--set server.enabled=false | deploy/helm/post-render.sh")
	if err == nil || !strings.Contains(err.Error(), "no StatefulSet") {
		t.Errorf("a release without servers got %v", err)
	}
}
