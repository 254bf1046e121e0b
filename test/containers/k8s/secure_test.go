//go:build containers && life

package k8s_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/rig"
)

func TestLifeSecure(t *testing.T) {
	page := manual.Open(t, "kubernetes-secure.md")
	n := startCluster(t)
	bin := t.TempDir()
	if err := os.Symlink(os.Getenv("CONSUL"), filepath.Join(bin, "consul")); err != nil {
		t.Fatal(err)
	}
	n.Shell = n.With("PATH=" + bin + ":" + os.Getenv("PATH"))

	n.follow(t, page, "Deploy with certificates")
	n.follow(t, page, "Issue the tokens")
	n.follow(t, page, "Check it")
	n.token = n.tokenOf(t, "management")
	n.step(t, "only HTTPS is served", servesOnlyHTTPS)
	n.step(t, "each token can do no more than its job", tokensAreNarrow)
	n.step(t, "the app wrote with its token", func(t *testing.T, n namespace) {
		n.Await(t, time.Minute, kubectl+"exec deployment/example-app --container app -- consul kv get example-app/started-by")
	})
	n.step(t, "a rollout with new certificates", rollsSafely(page.Commands(t, "Renew the certificates")))
	n.step(t, "the agents lack no permission", agentsLackNoPermission)
	n.step(t, "a client leaves in preStop", clientLeavesInPreStop)
	n.step(t, "nothing restarted", nothingRestarted)
	n.step(t, "the leader crashes", func(t *testing.T, n namespace) {
		n.underWrites(t, func(before rig.Cluster) { n.crash(t, before.Leader) })
	})
	n.step(t, "the NetworkPolicy is accepted, but not enforced here", policyIsNotEnforced)
	page.RequireAllTaken(t)
}

func (n namespace) tokenOf(t *testing.T, name string) string {
	t.Helper()
	return n.Run(t, "cat secrets/"+name+".token")
}

func servesOnlyHTTPS(t *testing.T, n namespace) {
	for _, agent := range []string{"consul-server-0", "daemonset/consul-client"} {
		_, err := n.Try(kubectl + "exec " + agent + " -- consul info -http-addr=http://127.0.0.1:8500")
		if err == nil || !strings.Contains(err.Error(), "connection refused") {
			t.Errorf("plain HTTP to %s gave %v, want a refused connection", agent, err)
		}
	}
}

func tokensAreNarrow(t *testing.T, n namespace) {
	n.awaitHealth(t)
	register := func(node string) func(rig.Agent) error {
		return func(a rig.Agent) error {
			if _, err := a.Catalog().Register(&api.CatalogRegistration{Node: node, Address: "127.0.0.1"}, nil); err != nil {
				return err
			}
			_, err := a.Catalog().Deregister(&api.CatalogDeregistration{Node: node}, nil)
			return err
		}
	}
	actions := []struct {
		name    string
		allowed string
		try     func(rig.Agent) error
	}{
		{"write the app's keys", "app", func(a rig.Agent) error {
			_, err := a.KV().Put(&api.KVPair{Key: "example-app/test"}, nil)
			return err
		}},
		{"write other keys", "", func(a rig.Agent) error {
			_, err := a.KV().Put(&api.KVPair{Key: "other"}, nil)
			return err
		}},
		{"read raft's configuration", "probe", func(a rig.Agent) error {
			_, err := a.Operator().RaftGetConfiguration(nil)
			return err
		}},
		{"register a server's node", "server", register("consul-server-9")},
		{"register a client's node", "client", register("node-9")},
		// It needs the same permission as a leave, and does no harm.
		{"reload a server", "server-leave", func(a rig.Agent) error { return a.Agent().Reload() }},
	}
	for _, holder := range []string{"anonymous", "server", "client", "probe", "server-leave", "client-leave", "app"} {
		if n.token = "anonymous"; holder != "anonymous" {
			n.token = n.tokenOf(t, holder)
		}
		for _, action := range actions {
			err := action.try(n.agent("consul-server-0"))
			if denied := err != nil && strings.Contains(err.Error(), "Permission denied"); denied == (holder == action.allowed) || err != nil && !denied {
				t.Errorf("the %s token, asked to %s, got %v", holder, action.name, err)
			}
		}
	}
}

// agentsLackNoPermission waits for what only an agent's own token can write: its tagged addresses.
func agentsLackNoPermission(t *testing.T, n namespace) {
	server := n.agent("consul-server-0")
	err := rig.Poll(healLimit, pollPause, func() error {
		nodes, _, err := server.Catalog().Nodes(nil)
		for _, node := range nodes {
			if len(node.TaggedAddresses) == 0 {
				return fmt.Errorf("%s has not synced its entry", node.Node)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
	for _, pods := range []string{serverPods, clientPods} {
		if log := n.Run(t, kubectl+"logs --tail=-1 "+pods); strings.Contains(log, "blocked by ACLs") || strings.Contains(log, "Permission denied") {
			t.Errorf("an agent was refused something:\n%s", log)
		}
	}
}

// policyIsNotEnforced keeps the manual honest: with this cluster's network plugin, the app still reaches a server's RPC port.
func policyIsNotEnforced(t *testing.T, n namespace) {
	n.Run(t, kubectl+"get networkpolicy consul-agents consul-api")
	n.Run(t, kubectl+"exec deployment/example-app --container app -- nc -w 3 consul-server-0.consul-server 8300")
}
