//go:build containers

// Package k8s_test runs deploy/ on Kubernetes, by the commands in docs/kubernetes.md.
package k8s_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/rig"
)

func deployBase(t *testing.T) (namespace, *manual.Page) {
	t.Helper()
	page := manual.Open(t, "kubernetes.md")
	n := startCluster(t)
	n.follow(t, page, "Deploy")
	return n.asManager(t), page
}

func TestDeploy(t *testing.T) {
	n, page := deployBase(t)
	n.step(t, "a second run changes nothing", secondRunChangesNothing)
	n.step(t, "harmful overlays are refused", harmfulOverlaysAreRefused)
	n.step(t, "only HTTPS is served", servesOnlyHTTPS)
	n.step(t, "each token can do no more than its job", tokensAreNarrow)
	n.step(t, "doctor is content", doctorIsContent)
	n.step(t, "pod security is enforced", refusesUnrestrictedPods)
	n.step(t, "the app waited for a leader", appWaited)
	n.step(t, "the key is used and hidden", keyIsUsedAndHidden)
	n.step(t, "one server may be disrupted", budgetAllowsOneDisruption)
	n.step(t, "a rollout under writes", rollsSafely(page.Commands(t, "Restart or upgrade the servers")))
	n.step(t, "the agents lack no permission", agentsLackNoPermission)
	n.step(t, "forced deletion", survivesForcedDeletion)
	n.step(t, "a client leaves in preStop", clientLeavesInPreStop)
	n.follow(t, page, "Use prepare")
	n.step(t, "the prepared client joins", preparedClientJoins)
	n.step(t, "nothing restarted", nothingRestarted)
	n.follow(t, page, "Remove it")

	// TestDNSUnderAnyUser and the life tests run these.
	for _, heading := range []string{
		anyUser, turnOnDNS, lookUp,
		scaleUp, scaleDown, replaceVolume, renew, runOpen, closeRunning,
		chartToken, chartAdopt, chartAutopilot, chartGoBack,
	} {
		page.Commands(t, heading)
	}
	page.RequireAllTaken(t)
}

// The commands under these headings take minutes, and are left to the life tests.
const (
	scaleUp       = "Add servers"
	scaleDown     = "Remove servers"
	replaceVolume = "Replace a server's volume"
	renew         = "Renew the certificates"
	runOpen       = "Run it open"
	closeRunning  = "Close a running cluster"

	chartToken     = "Give the hook a token"
	chartAdopt     = "Adopt a release"
	chartAutopilot = "Set autopilot"
	chartGoBack    = "Go back"
)

const doctor = kubectl + "exec consul-server-0 -- consul-init doctor"

func doctorIsContent(t *testing.T, n namespace) {
	n.awaitHealth(t)
	n.Await(t, healLimit, doctor+" --strict")
}

func refusesUnrestrictedPods(t *testing.T, n namespace) {
	_, err := n.Try(kubectl + `run unrestricted --image "$INIT_IMAGE" --dry-run=server`)
	if err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Errorf("a pod with no security context got %v, want a refusal", err)
	}
}

func appWaited(t *testing.T, n namespace) {
	log := n.Run(t, kubectl+"logs deployment/example-app --container wait")
	if !strings.Contains(log, "has a leader") {
		t.Errorf("wait did not see the leader:\n%s", log)
	}
	n.Await(t, time.Minute, kubectl+"exec consul-server-0 -- consul kv get example-app/started-by")
	nothingRestarted(t, n)
}

func keyIsUsedAndHidden(t *testing.T, n namespace) {
	key := n.secret(t, "consul-gossip", "key")
	for _, agent := range []string{"consul-server-0", "daemonset/consul-client"} {
		if !strings.Contains(n.inAgent(t, agent, "cat /consul/data/serf/local.keyring"), key) {
			t.Errorf("%s does not use the Secret's key", agent)
		}
		if process := n.inAgent(t, agent, "cat /proc/1/comm"); process != "consul" {
			t.Errorf("PID 1 of %s is %s, want consul", agent, process)
		}
		visible := n.inAgent(t, agent, "cat /proc/1/cmdline /proc/1/environ")
		visible += n.Run(t, kubectl+"logs --all-containers "+agent)
		if strings.Contains(visible, key) || strings.Contains(visible, n.token) {
			t.Errorf("%s shows the key or the token in its arguments, environment or log", agent)
		}
	}
}

func survivesForcedDeletion(t *testing.T, n namespace) {
	before := n.awaitHealth(t)
	n.inAgent(t, before.Leader, "consul kv put test/kept yes")

	n.Run(t, kubectl+"delete pod --force --grace-period=0 "+before.Leader)
	n.Run(t, kubectl+"delete pod --force --grace-period=0 "+clientPods)

	expectKeptIDs(t, before, n.awaitHealth(t))
	// A stale read is answered from the returned server's own copy.
	if kept := n.inAgent(t, before.Leader, "consul kv get -stale test/kept"); kept != "yes" {
		t.Errorf("the stored value is now %q", kept)
	}
	n.Await(t, time.Minute, kubectl+"exec deployment/example-app --container app -- consul kv put example-app/after yes")
}

func clientLeavesInPreStop(t *testing.T, n namespace) {
	log := n.Run(t, `pod=$(`+kubectl+`get pods --output name `+clientPods+` | sed -n 1p)
		`+kubectl+`logs --follow --container consul $pod &
		`+kubectl+`delete --timeout=25s $pod
		wait`)
	// A client also leaves on SIGTERM, so only a leave before that signal is the hook's.
	beforeSignal, _, _ := strings.Cut(log, "signal=terminated")
	if !strings.Contains(beforeSignal, "client starting leave") {
		t.Errorf("the hook did not make the client leave:\n%s", log)
	}
	n.awaitHealth(t)
}

func budgetAllowsOneDisruption(t *testing.T, n namespace) {
	n.Run(t, kubectl+"wait --timeout=1m --for 'jsonpath={.status.disruptionsAllowed}=1' poddisruptionbudget/consul-server")
}

// isDerived goes by the UUID's version, which in Consul's own IDs is random.
func isDerived(id string) bool { return uuid.MustParse(id).Version() == 5 }

func preparedClientJoins(t *testing.T, n namespace) {
	// The client's own API is on loopback, so a server is asked.
	server := n.agent("consul-server-0")
	err := rig.Poll(time.Minute, pollPause, func() error {
		nodes, _, err := server.Catalog().Nodes(nil)
		if err != nil {
			return err
		}
		for _, node := range nodes {
			if node.Node == "prepared-client" && isDerived(node.ID) {
				return nil
			}
		}
		return errors.New("no node has the derived ID")
	})
	if err != nil {
		t.Error(err)
	}
}

func nothingRestarted(t *testing.T, n namespace) {
	pods, err := n.pods()
	if err != nil || len(pods) < 5 {
		t.Fatalf("found %d pods, want three servers, a client and the app: %v", len(pods), err)
	}
	for _, p := range pods {
		for _, container := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
			if container.RestartCount != 0 {
				t.Errorf("%s of %s restarted %d times", container.Name, p.Metadata.Name, container.RestartCount)
			}
		}
	}
}
