package rig

import (
	"crypto/rand"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
)

// QuietAndQuick is the -hcl flag of every agent of the rig: no update check, and
// the raft timing that Consul's docs advise for production.
const QuietAndQuick = "-hcl=disable_update_check = true\nperformance { raft_multiplier = 1 }"

// NewKey returns a gossip key of size bytes.
func NewKey(size int) string {
	key := make([]byte, size)
	rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

// Agent is a client for one agent's HTTP API.
type Agent struct {
	*api.Client
}

// NewAgent panics on an address that is no host and port.
func NewAgent(addr string, transport http.RoundTripper) Agent {
	return newAgent(addr, &http.Client{Transport: transport, Timeout: 2 * time.Second})
}

// AgentThrough is a read-only client for an agent that only get can reach, as
// in a pod. get takes a path and query, such as /v1/catalog/nodes?consistent=,
// and returns the body.
func AgentThrough(get func(path string) (string, error)) Agent {
	return newAgent("127.0.0.1:8500", &http.Client{Transport: getter(get)})
}

func newAgent(addr string, through *http.Client) Agent {
	client, err := api.NewClient(&api.Config{Address: addr, HttpClient: through})
	if err != nil {
		panic(err)
	}
	return Agent{client}
}

type getter func(path string) (string, error)

func (get getter) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := get(request.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	// The client fails a query whose reply lacks this header.
	header := http.Header{"X-Consul-Lastcontact": {"0"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// NodeID returns the ID that the agent runs with.
func (a Agent) NodeID() (string, error) {
	self, err := a.Agent().Self()
	id, _ := self["Config"]["NodeID"].(string)
	return id, err
}

// Until polls condition until it returns nil, and returns its last error if it
// never does.
func Until(timeout time.Duration, condition func() error) error {
	return Poll(timeout, 50*time.Millisecond, condition)
}

// Poll is Until with a pause of the caller's choice, for a costly condition.
func Poll(timeout, pause time.Duration, condition func() error) error {
	for deadline := time.Now().Add(timeout); ; time.Sleep(pause) {
		if err := condition(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
