//go:build containers && life

package k8s_test

import (
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/manual"
)

// TestLifeConversion starts from the manifests as they were released, with no TLS and no ACLs.
func TestLifeConversion(t *testing.T) {
	page := manual.Open(t, "kubernetes.md")
	n := startCluster(t)
	n.step(t, "the released manifests", func(t *testing.T, n namespace) {
		n.With("RELEASED="+manual.Repository(t)+"/test/testdata/kubernetes-74cabb7").Run(t, `
			mv deploy/kubernetes deploy/next; cp -r "$RELEASED" deploy/kubernetes; mkdir my-consul
			printf 'resources: [../deploy/kubernetes]\nimages: [{name: consul-init, newName: "%s"}]\n' "$INIT_IMAGE" \
				> my-consul/kustomization.yaml
			kubectl apply --kustomize my-consul
			openssl rand -base64 32 | `+kubectl+`create secret generic consul-gossip --from-file=key=/dev/stdin
			rm -r deploy/kubernetes; mv deploy/next deploy/kubernetes`)
		n.awaitHealth(t)
		n.inAgent(t, "consul-server-0", "consul kv put test/kept yes")
		if _, err := n.Try(up); err == nil || !strings.Contains(err.Error(), closeRunning) {
			t.Errorf("closing it at once gave %v", err)
		}
	})
	n.step(t, runOpen, keepsItsQuorum(page.Commands(t, runOpen)))
	n = n.asManager(t)
	n.step(t, closeRunning, keepsItsQuorum(page.Commands(t, closeRunning)))
	n.step(t, "only HTTPS is served", servesOnlyHTTPS)
	n.step(t, "each token can do no more than its job", tokensAreNarrow)
	n.step(t, "the data is kept", func(t *testing.T, n namespace) {
		n.inAgent(t, "consul-server-0", "consul kv get test/kept")
	})
	n.step(t, "the NetworkPolicy is accepted, but not enforced here", policyIsNotEnforced)
}

// keepsItsQuorum forgives the writes that found no client, since the writer's own restarts too.
func keepsItsQuorum(commands string) func(*testing.T, namespace) {
	return func(t *testing.T, n namespace) {
		result := n.roll(t, commands)
		sent := len(result.writes)
		result.writes = result.writes.Without(func(failure string) bool {
			return !strings.Contains(failure, "Unexpected response code") || strings.Contains(failure, "No known Consul servers")
		})
		t.Logf("%d writes found no client", sent-len(result.writes))
		expectNoOutage(t, result)
	}
}

// policyIsNotEnforced shows why the manual calls the effect of the policy untested:
// with this cluster's network plugin, the app still reaches a server's RPC port.
func policyIsNotEnforced(t *testing.T, n namespace) {
	n.Run(t, kubectl+"get networkpolicy consul-agents consul-api")
	n.Run(t, kubectl+"exec deployment/example-app --container app -- nc -w 3 consul-server-0.consul-server 8300")
}
