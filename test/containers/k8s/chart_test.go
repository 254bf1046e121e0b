//go:build containers && life

package k8s_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/containers/engine"
	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/node"
	"github.com/consul-init/consul-init/test/containers/sandbox"
	"github.com/consul-init/consul-init/test/rig"
)

const (
	stockImage  = "test/consul:stock"
	dropInImage = "consul-drop-in:dev"
)

// TestChart adopts a live release, rolls it and goes back. $CHART may name another chart than the fixture.
func TestChart(t *testing.T) {
	page := manual.Open(t, "kubernetes.md")
	n := installRelease(t)
	n.step(t, "the release is up", keepsTheirSettings)

	// The image of the clients changes too, and the writer's own is away meanwhile.
	n.step(t, "adopt", func(t *testing.T, n namespace) {
		expectTwoVoters(t, n.roll(t, page.Commands(t, chartAdopt)))
		keepsTheirSettings(t, n)
	})
	// The token comes after the adoption, to show that servers start without its Secret, as they must without ACLs.
	n.step(t, "the hook's token", func(t *testing.T, n namespace) {
		n.With("LEAVE_TOKEN="+leaveToken(t, n)).Run(t, page.Commands(t, chartToken))
		for server := range n.servers(t) {
			n.Await(t, healLimit, kubectl+"exec "+server+" -- test -e /consul/leave/token")
		}
	})
	n.step(t, "autopilot", func(t *testing.T, n namespace) {
		n.With("CONSUL_HTTP_TOKEN="+n.token).Run(t, page.Commands(t, chartAutopilot))
		config, err := n.agent("consul-server-0").Operator().AutopilotGetConfiguration(nil)
		if err != nil || config.MinQuorum != 3 {
			t.Errorf("autopilot has %+v (%v)", config, err)
		}
	})
	throughServers := n
	throughServers.service = "any-server"
	for i := range 3 {
		throughServers.step(t, fmt.Sprint("rollout ", i+1), func(t *testing.T, outer namespace) {
			t.Log("through a client, and then through a Service of the servers:")
			expectNoOutage(t, outer.underWrites(t, func(rig.Cluster) {
				expectNoOutage(t, n.roll(t, page.Commands(t, "Restart or upgrade the servers")))
			}))
		})
	}
	n.step(t, "a volume is replaced", func(t *testing.T, n namespace) {
		expectNoOutage(t, n.losingVolumeOf(t, "consul-server-1", func() {
			n.Run(t, page.Commands(t, replaceVolume))
			n.inAgent(t, "consul-server-1", "consul-init probe --voter --timeout=10s")
		}))
	})
	n.step(t, "go back", func(t *testing.T, n namespace) {
		expectTwoVoters(t, n.roll(t, page.Commands(t, chartGoBack)))
		keepsTheirSettings(t, n)
		left := n.Run(t, kubectl+"get statefulset,daemonset,configmap --output yaml")
		if strings.Contains(left, "consul-init") || strings.Contains(left, dropInImage) {
			t.Errorf("something of ours is left:\n%s", left)
		}
	})
}

func installRelease(t *testing.T) namespace {
	t.Helper()
	sandbox.Program(t, "helm")
	testdata := filepath.Join(manual.Repository(t), "test/containers/k8s/testdata")
	podman := engine.Start(t)
	podman.In(testdata).With("CONSUL_IMAGE="+engine.ConsulImage).Run(t, ". ./stock-image.sh")
	podman.Run(t, "podman build --target drop-in --tag "+dropInImage+" --build-arg CONSUL_IMAGE="+stockImage+" .")

	n := namespace{node: node.Start(t), token: "chart-test", plainHTTP: true}
	for _, image := range []string{engine.PauseImage, stockImage, dropInImage} {
		n.node.Load(t, engine.Archive(t, podman, image))
	}
	helmHome := t.TempDir()
	n.Shell = n.node.Admin.In(manual.Repository(t)).With(
		"HELM_DATA_HOME="+helmHome, "HELM_CACHE_HOME="+helmHome, "HELM_CONFIG_HOME="+helmHome,
		"RELEASE=consul", "OLD_IMAGE="+stockImage, "CHART="+cmp.Or(os.Getenv("CHART"), filepath.Join(testdata, "chart")))
	n.proxy = startProxy(t, n.Shell)
	n.In(testdata).Run(t, `kubectl create namespace consul
		head -c 32 /dev/urandom | base64 | `+kubectl+`create secret generic their-gossip --from-file=theirs=/dev/stdin
		helm install consul "$CHART" --namespace consul --values release.yaml
		for pair in consul-client=client any-server=server; do
			`+kubectl+`create service clusterip "${pair%=*}" --tcp 8500
			`+kubectl+`set selector service "${pair%=*}" "component=${pair#*=}"
		done`)
	return n
}

func leaveToken(t *testing.T, n namespace) string {
	t.Helper()
	acl := n.agent("consul-server-0").ACL()
	const rules = `agent_prefix "consul-server-" { policy = "write" }`
	policy, _, err := acl.PolicyCreate(&api.ACLPolicy{Name: "leave", Rules: rules}, nil)
	if err != nil {
		t.Fatal(err)
	}
	token, _, err := acl.TokenCreate(&api.ACLToken{Policies: []*api.ACLLink{{ID: policy.ID}}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return token.SecretID
}

func keepsTheirSettings(t *testing.T, n namespace) {
	leader := n.awaitHealth(t).Leader
	if _, err := n.agent(leader).KV().Put(&api.KVPair{Key: "large", Value: make([]byte, 600_000)}, nil); err != nil {
		t.Errorf("the raised limit on a value is lost: %v", err)
	}
	secrets := n.Run(t, kubectl+"get pod "+leader+" --output 'jsonpath={..secretKeyRef.name}'")
	if secrets != "their-gossip" {
		t.Errorf("the gossip key comes from %q", secrets)
	}
}
