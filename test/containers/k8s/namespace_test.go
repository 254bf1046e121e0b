//go:build containers

package k8s_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/containers/manual"
	"github.com/consul-init/consul-init/test/containers/node"
	"github.com/consul-init/consul-init/test/containers/sandbox"
)

const (
	kubectl    = "kubectl --namespace consul "
	serverPods = "--selector app.kubernetes.io/name=consul-server"
	clientPods = "--selector app.kubernetes.io/name=consul-client"
)

// namespace acts on the pods in the namespace "consul", and on their agents.
type namespace struct {
	sandbox.Shell
	// node is nil on a cluster that $KUBECONFIG names.
	node  *node.Node
	proxy http.RoundTripper
	// token is empty for a cluster that is reached over plain HTTP.
	token string
	// plainHTTP is set for a cluster that has tokens but no TLS.
	plainHTTP bool
	// service takes the writer's requests in place of the clients' Service, each on a new connection.
	service string
}

// step runs a subtest that the later ones build on.
func (n namespace) step(t *testing.T, name string, run func(*testing.T, namespace)) {
	t.Helper()
	if !t.Run(name, func(t *testing.T) { run(t, n) }) {
		n.describe(t)
		t.FailNow()
	}
}

// follow runs the commands under a heading of the manual as a step.
func (n namespace) follow(t *testing.T, page *manual.Page, heading string) {
	t.Helper()
	commands := page.Commands(t, heading)
	n.step(t, heading, func(t *testing.T, n namespace) { n.Run(t, commands) })
}

func (n namespace) secret(t *testing.T, name, key string) string {
	t.Helper()
	return n.Run(t, kubectl+"get secret "+name+` --output 'go-template={{index .data "`+key+`" | base64decode}}'`)
}

// asManager returns the namespace as its management token sees it.
func (n namespace) asManager(t *testing.T) namespace {
	t.Helper()
	n.token = n.secret(t, "consul-management", "token")
	return n
}

type pod struct {
	Metadata struct {
		Name    string            `json:"name"`
		UID     string            `json:"uid"`
		Labels  map[string]string `json:"labels"`
		Deleted string            `json:"deletionTimestamp"`
	} `json:"metadata"`
	Status struct {
		InitContainerStatuses []containerStatus `json:"initContainerStatuses"`
		ContainerStatuses     []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	Name         string `json:"name"`
	ID           string `json:"containerID"`
	Ready        bool   `json:"ready"`
	RestartCount int    `json:"restartCount"`
}

func (p pod) workload() string { return p.Metadata.Labels["app.kubernetes.io/name"] }
func (p pod) isServer() bool   { return p.workload() == "consul-server" }
func (p pod) isAgent() bool    { return p.workload() != "example-app" }

func (p pod) isReady() bool {
	return p.Metadata.Deleted == "" && len(p.Status.ContainerStatuses) > 0 && p.Status.ContainerStatuses[0].Ready
}

func (n namespace) pods() ([]pod, error) {
	client := http.Client{Transport: n.proxy, Timeout: 10 * time.Second}
	reply, err := client.Get("http://localhost" + namespacePath + "/pods")
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("listing the pods: %s", reply.Status)
	}
	var list struct {
		Items []pod `json:"items"`
	}
	err = json.NewDecoder(reply.Body).Decode(&list)
	return list.Items, err
}

// servers returns the servers' pods by name.
func (n namespace) servers(t *testing.T) map[string]pod {
	t.Helper()
	pods, err := n.pods()
	if err != nil {
		t.Fatal(err)
	}
	servers := map[string]pod{}
	for _, p := range pods {
		if p.isServer() {
			servers[p.Metadata.Name] = p
		}
	}
	return servers
}

// inAgent runs a command in a pod's default container.
func (n namespace) inAgent(t *testing.T, target, command string) string {
	t.Helper()
	return n.Run(t, kubectl+"exec "+target+" -- "+command)
}

func (n namespace) describe(t *testing.T) {
	t.Helper()
	out, _ := n.Try(`set +e
		` + kubectl + `get pods --output wide
		` + kubectl + `get events --field-selector type=Warning | grep -v Unhealthy
		for pod in $(` + kubectl + `get pods --output name); do
			` + kubectl + `logs $pod --all-containers --prefix --tail 60 2>&1
		done`)
	t.Log(out)
}
