//go:build containers

package k8s_test

import (
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/manual"
)

const (
	anyUser   = "Let the platform choose the user ID"
	turnOnDNS = "Turn on Consul's DNS"
	lookUp    = "Look a service up"
)

// assignedID is in no image's /etc/passwd. OpenShift's are larger, but the node has only 65,536 IDs.
const assignedID = "54321"

// platformOverlay stands in for OpenShift's admission, which gives every pod a user and an fsGroup, and no group.
// Kustomize applies an overlay's patches after its components.
const platformOverlay = `resources: [../deploy/kubernetes]
images: [{name: consul-init, newName: "$INIT_IMAGE"}]
patches:
  - target: {kind: StatefulSet|DaemonSet|Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/securityContext/runAsUser, value: ` + assignedID + `}
      - {op: add, path: /spec/template/spec/securityContext/fsGroup, value: ` + assignedID + `}
`

func TestDNSUnderAnyUser(t *testing.T) {
	page := manual.Open(t, "kubernetes.md")
	n := startCluster(t)
	n.Run(t, "mkdir my-consul; cat > my-consul/kustomization.yaml <<END\n"+platformOverlay+"END")

	n.follow(t, page, anyUser)
	n = n.asManager(t)
	n.step(t, "every pod has the assigned user", runsAsAssignedUser)
	n.step(t, "the app waited for a leader", appWaited)

	servers := n.Run(t, serverAddresses)
	n.follow(t, page, turnOnDNS)
	n.step(t, "a pod finds the same servers", findsAddresses(page.Commands(t, lookUp), strings.Fields(servers)))
	n.step(t, "the token for DNS only reads", dnsTokenOnlyReads)
	n.step(t, "doctor is content", doctorIsContent)
	n.step(t, "nothing restarted", nothingRestarted)
}

const serverAddresses = kubectl + "get pods " + serverPods + " --output 'jsonpath={.items[*].status.podIP}'"

func runsAsAssignedUser(t *testing.T, n namespace) {
	for _, target := range []string{"consul-server-0", "daemonset/consul-client", "deployment/example-app"} {
		ids := n.inAgent(t, target, `sh -c 'echo "$(id -u):$(id -g)"'`)
		if ids != assignedID+":0" {
			t.Errorf("%s runs as %s, want %s:0", target, ids, assignedID)
		}
	}
}

func findsAddresses(lookup string, addresses []string) func(*testing.T, namespace) {
	return func(t *testing.T, n namespace) {
		if len(addresses) != 3 {
			t.Fatalf("the servers have the addresses %v, want three", addresses)
		}
		// The Service leads to a new client a moment after that is ready.
		n.Await(t, time.Minute, lookup)

		answer := n.Run(t, lookup) + "\n"
		for _, address := range addresses {
			if !strings.Contains(answer, " "+address+"\n") {
				t.Errorf("the answer lacks %s:\n%s", address, answer)
			}
		}
	}
}

func dnsTokenOnlyReads(t *testing.T, n namespace) {
	const withoutToken = kubectl + "exec daemonset/consul-client -- env -u CONSUL_HTTP_TOKEN_FILE consul "
	for _, command := range []string{"kv get example-app/started-by", "services register -name=other", "keyring -list"} {
		if _, err := n.Try(withoutToken + command); !isDenied(err) {
			t.Errorf("`consul %s` without a token gave %v, want a denial", command, err)
		}
	}
}
