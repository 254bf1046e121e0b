//go:build containers

package k8s_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/consul-init/consul-init/test/containers/sandbox"
)

const kubectl = "kubectl --namespace consul "

// namespace reads the state of the pods in the namespace "consul", and of their agents.
type namespace struct {
	sandbox.Shell
}

type pod struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status struct {
		PodIP                 string            `json:"podIP"`
		InitContainerStatuses []containerStatus `json:"initContainerStatuses"`
		ContainerStatuses     []containerStatus `json:"containerStatuses"`
	} `json:"status"`
}

type containerStatus struct {
	Name         string `json:"name"`
	Ready        bool   `json:"ready"`
	RestartCount int    `json:"restartCount"`
}

// pods lists the pods that the arguments of `kubectl get pods` select.
func (n namespace) pods(selection string) ([]pod, error) {
	list, err := decode[struct {
		Items []pod `json:"items"`
	}](n.Try(kubectl + "get pods --output json " + selection))
	return list.Items, err
}

// inAgent runs a command in a pod's Consul container.
func (n namespace) inAgent(target, command string) (string, error) {
	return n.Try(kubectl + "exec " + target + " --container consul -- " + command)
}

func (n namespace) mustInAgent(t *testing.T, target, command string) string {
	t.Helper()
	out, err := n.inAgent(target, command)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// ask reads from the HTTP API of a pod's agent.
func ask[Answer []member | []catalogNode | raftConfiguration](n namespace, target, path string) (Answer, error) {
	return decode[Answer](n.inAgent(target, "timeout 10 wget -qO- http://127.0.0.1:8500/v1/"+path))
}

func decode[Value any](text string, err error) (Value, error) {
	var value Value
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, fmt.Errorf("decoding %q: %w", text, err)
	}
	return value, nil
}

func (n namespace) describe(t *testing.T) {
	t.Helper()
	out, _ := n.Try(`set +e
		` + kubectl + `get pods --output wide
		` + kubectl + `get events --field-selector type=Warning
		for pod in $(` + kubectl + `get pods --output name); do
			` + kubectl + `logs $pod --all-containers --prefix --tail 40 2>&1
		done`)
	t.Log(out)
}
