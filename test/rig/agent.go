package rig

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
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

// API is a client for one agent's HTTP API.
type API struct {
	*api.Client
}

// NewAPI panics on an address that is no host and port.
func NewAPI(addr string, transport http.RoundTripper) API {
	client, err := api.NewClient(&api.Config{
		Address:    addr,
		HttpClient: &http.Client{Transport: transport, Timeout: 2 * time.Second},
	})
	if err != nil {
		panic(err)
	}
	return API{client}
}

// NodeID returns the ID that the agent runs with.
func (a API) NodeID() (string, error) {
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
