package rig

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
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

// Agent is a client for one agent's HTTP API.
type Agent struct {
	*api.Client
}

// NewAgent panics on an address that is no host and port.
func NewAgent(addr string, transport http.RoundTripper) Agent {
	client, err := api.NewClient(&api.Config{Address: addr, HttpClient: &http.Client{Transport: transport, Timeout: 2 * time.Second}})
	if err != nil {
		panic(err)
	}
	return Agent{client}
}

// NodeID returns the ID that the agent runs with.
func (a Agent) NodeID() (string, error) {
	self, err := a.Agent().Self()
	id, _ := self["Config"]["NodeID"].(string)
	return id, err
}

// Healthy returns nil if agents are one cluster: each sees all of them alive and
// the same leader, every server votes, and the catalog has each under its own ID.
func Healthy(agents ...Agent) error {
	leader, servers, ids := "", 0, map[string]string{}
	for _, agent := range agents {
		known, err := agent.Status().Leader()
		if err != nil || known == "" || leader != "" && known != leader {
			return fmt.Errorf("no common leader: %q and %q (%v)", leader, known, err) //nolint:errorlint // err may be nil
		}
		leader = known
		members, err := agent.Agent().Members(false)
		if err != nil {
			return err
		}
		servers = 0
		clear(ids)
		for _, member := range members {
			if member.Status == 1 { // alive
				ids[member.Name] = member.Tags["id"]
				if member.Tags["role"] == "consul" {
					servers++
				}
			}
		}
		if len(ids) != len(agents) {
			return fmt.Errorf("%d of %d members are alive", len(ids), len(agents))
		}
	}
	if voters, err := agents[0].Status().Peers(); err != nil || len(voters) < servers {
		return fmt.Errorf("%d of %d servers vote (%v)", len(voters), servers, err) //nolint:errorlint // err may be nil
	}
	nodes, _, err := agents[0].Catalog().Nodes(&api.QueryOptions{RequireConsistent: true})
	for _, node := range nodes {
		if ids[node.Node] == node.ID {
			delete(ids, node.Node)
		}
	}
	if len(ids) > 0 {
		return fmt.Errorf("the catalog lacks %v (%v)", ids, err) //nolint:errorlint // err may be nil
	}
	return nil
}

// Until polls condition until it returns nil, and returns its last error if it
// never does.
func Until(timeout time.Duration, condition func() error) error {
	for deadline := time.Now().Add(timeout); ; time.Sleep(50 * time.Millisecond) {
		if err := condition(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
