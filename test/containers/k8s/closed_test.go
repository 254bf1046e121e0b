//go:build containers

package k8s_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

const up = "deploy/kubernetes/up.sh"

func secondRunChangesNothing(t *testing.T, n namespace) {
	const state = kubectl + `get secrets,pods --output 'jsonpath={range .items[*]}{.metadata.uid}{.data}{end}' | sha256sum
		` + kubectl + "exec consul-server-0 -- consul acl token list | grep AccessorID"
	before := n.Run(t, state)
	out := n.Run(t, up+" 2>&1")
	after := n.Run(t, state)
	if strings.Contains(out, n.token) || after != before {
		t.Errorf("a Secret, a pod or a token has changed or is shown:\n%s", out)
	}
}

func harmfulOverlaysAreRefused(t *testing.T, n namespace) {
	n.Run(t, "cp my-consul/kustomization.yaml overlay")
	defer n.Run(t, "mv overlay my-consul/kustomization.yaml")
	for addition, want := range map[string]string{
		"  - {name: hashicorp/consul, newTag: 1.9.17}": "may be older",
		"replicas: [{name: consul-server, count: 1}]":  "3 servers run",
	} {
		_, err := n.With("MORE=" + addition).Try(`{ cat overlay; echo "$MORE"; } > my-consul/kustomization.yaml; ` + up)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q: %v", addition, err)
		}
	}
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
	register := func(node string) func(rig.API) error {
		return func(a rig.API) error {
			if _, err := a.Catalog().Register(&api.CatalogRegistration{Node: node, Address: "127.0.0.1"}, nil); err != nil {
				return err
			}
			_, err := a.Catalog().Deregister(&api.CatalogDeregistration{Node: node}, nil)
			return err
		}
	}
	actions := []struct {
		name string
		// allowed is the one holder of a token who may do it, if any.
		allowed string
		try     func(rig.API) error
	}{
		{name: "write the app's keys", allowed: "app", try: func(a rig.API) error {
			_, err := a.KV().Put(&api.KVPair{Key: "example-app/test"}, nil)
			return err
		}},
		{name: "write other keys", try: func(a rig.API) error {
			_, err := a.KV().Put(&api.KVPair{Key: "other"}, nil)
			return err
		}},
		{name: "read the gossip key", try: func(a rig.API) error {
			_, err := a.Operator().KeyringList(nil)
			return err
		}},
		{name: "register a server's node", try: register("consul-server-9")},
		{name: "register a client's node", allowed: "client", try: register("node-9")},
		// It needs the same permission as a leave, and does no harm.
		{name: "reload a server", try: func(a rig.API) error { return a.Agent().Reload() }},
	}

	_, _, err := n.agent("consul-server-0").ACL().Bootstrap()
	if err == nil || !strings.Contains(err.Error(), "no longer allowed") {
		t.Errorf("asking for the management token gave %v", err)
	}
	for holder, token := range map[string]string{
		"anonymous":    "anonymous",
		"client":       strings.Split(n.secret(t, "consul-client-acl", "token.hcl"), `"`)[1],
		"client-leave": n.secret(t, "consul-client-tokens", "client-leave.token"),
		"app":          n.secret(t, "example-app-token", "app.token"),
	} {
		n.token = token
		for _, action := range actions {
			err := action.try(n.agent("consul-server-0"))
			asExpected := isDenied(err)
			if holder == action.allowed {
				asExpected = err == nil
			}
			if !asExpected {
				t.Errorf("the %s token, asked to %s, got %v", holder, action.name, err)
			}
		}
	}
}

func isDenied(err error) bool {
	if err == nil {
		return false
	}
	return strings.Contains(err.Error(), "Permission denied") || strings.Contains(err.Error(), "denied by ACLs")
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
		// The app's wait asks who the client is, and does without the answer.
		log := n.Run(t, kubectl+"logs --tail=-1 "+pods+" | grep -v 'url=/v1/agent/self from=10[.]'")
		if strings.Contains(log, "blocked by ACLs") || strings.Contains(log, "Permission denied") {
			t.Errorf("an agent was refused something:\n%s", log)
		}
	}
}
