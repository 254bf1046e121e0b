//go:build containers

// Package k8s_test runs deploy/ on Kubernetes, by the commands in docs/kubernetes.md.
package k8s_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

func TestDeploy(t *testing.T) {
	page := manual.Open(t, "kubernetes.md")
	consul := namespace{readersShell(t)}
	t.Cleanup(func() {
		if t.Failed() {
			consul.describe(t)
		}
	})
	// Each step builds on the one before it.
	step := func(name string, run func(*testing.T, namespace)) {
		if !t.Run(name, func(t *testing.T) { run(t, consul) }) {
			t.FailNow()
		}
	}
	documented := func(heading string) {
		commands := page.Commands(t, heading)
		step(heading, func(t *testing.T, n namespace) { n.Run(t, commands) })
	}

	documented("Deploy")
	documented("Check it")
	step("pod security is enforced", refusesUnrestrictedPods)
	step("the app waited for a leader", appWaited)
	step("the key is used and hidden", keyIsUsedAndHidden)
	step("one server may be disrupted", budgetAllowsOneDisruption)
	step("forced deletion", survivesForcedDeletion)
	step("a client leaves in preStop", clientLeavesInPreStop)
	documented("Use prepare")
	step("the prepared client joins", preparedClientJoins)
	step("nothing restarted", nothingRestarted)
	documented("Remove it")
	page.RequireAllTaken(t)
}

func refusesUnrestrictedPods(t *testing.T, n namespace) {
	_, err := n.Try(kubectl + `run unrestricted --image "$INIT_IMAGE" --dry-run=server`)
	if err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Errorf("a pod with no security context got %v, want a refusal", err)
	}
}

func appWaited(t *testing.T, n namespace) {
	if log := n.Run(t, kubectl+"logs deployment/example-app --container wait"); !strings.Contains(log, "waiting") {
		t.Errorf("wait did not say what it was waiting for:\n%s", log)
	}
	n.Await(t, time.Minute, kubectl+"exec consul-server-0 --container consul -- consul kv get example-app/started-by")
	nothingRestarted(t, n)
}

func keyIsUsedAndHidden(t *testing.T, n namespace) {
	key := n.Run(t, kubectl+"get secret consul-gossip --output 'jsonpath={.data.key}' | base64 -d")
	for _, agent := range []string{"consul-server-0", "daemonset/consul-client"} {
		if !strings.Contains(n.mustInAgent(t, agent, "cat /consul/data/serf/local.keyring"), key) {
			t.Errorf("%s does not use the Secret's key", agent)
		}
		if process := n.mustInAgent(t, agent, "cat /proc/1/comm"); process != "consul" {
			t.Errorf("PID 1 of %s is %s, want consul", agent, process)
		}
		visible := n.mustInAgent(t, agent, "cat /proc/1/cmdline /proc/1/environ") + n.Run(t, kubectl+"logs --all-containers "+agent)
		if strings.Contains(visible, key) {
			t.Errorf("%s shows the key in its arguments, environment or log", agent)
		}
	}
}

func survivesForcedDeletion(t *testing.T, n namespace) {
	before := n.awaitHealth(t)
	n.mustInAgent(t, before.leader, "consul kv put test/kept yes")

	n.Run(t, kubectl+"delete pod --force --grace-period=0 "+before.leader)
	n.Run(t, kubectl+"delete pod --force --grace-period=0 "+clientPods)

	after := n.awaitHealth(t)
	if !maps.Equal(after.nodeIDs, before.nodeIDs) {
		t.Errorf("the node IDs changed from %v to %v", before.nodeIDs, after.nodeIDs)
	}
	// A stale read is answered from the returned server's own copy.
	if kept := n.mustInAgent(t, before.leader, "consul kv get -stale test/kept"); kept != "yes" {
		t.Errorf("the stored value is now %q", kept)
	}
	n.Await(t, time.Minute, kubectl+"exec deployment/example-app --container app -- consul kv put test/after yes")
}

func clientLeavesInPreStop(t *testing.T, n namespace) {
	log := n.Run(t, `pod=$(`+kubectl+`get pods --output name `+clientPods+` | sed -n 1p)
		`+kubectl+`logs --follow --container consul $pod &
		`+kubectl+`delete --timeout=25s $pod
		wait`)
	// A client also leaves on SIGTERM, so only a leave before that signal is the hook's.
	if beforeSignal, _, _ := strings.Cut(log, "signal=terminated"); !strings.Contains(beforeSignal, "client starting leave") {
		t.Errorf("the hook did not make the client leave:\n%s", log)
	}
	n.awaitHealth(t)
}

func budgetAllowsOneDisruption(t *testing.T, n namespace) {
	n.Run(t, kubectl+"wait --timeout=1m --for 'jsonpath={.status.disruptionsAllowed}=1' poddisruptionbudget/consul-server")
}

func preparedClientJoins(t *testing.T, n namespace) {
	// UUIDv5 of consul-init://dc1/default/prepared-client.
	const derivedID = "6e6132d9-f4a4-54af-8e5a-e34b0a112d28"
	sandbox.Eventually(t, time.Minute, func() error {
		members, err := ask[[]member](n, "consul-server-0", "agent/members")
		if err == nil && !slices.ContainsFunc(members, func(m member) bool { return m.Tags["id"] == derivedID && m.Status == serfAlive }) {
			err = fmt.Errorf("no live member has the derived ID: %+v", members)
		}
		return err
	})
}

func nothingRestarted(t *testing.T, n namespace) {
	pods, err := n.pods("")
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
