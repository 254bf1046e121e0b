package consulapi

import (
	"context"

	"github.com/hashicorp/consul/api"
)

// Autopilot is the settings that the cluster keeps in raft.
type Autopilot struct {
	CleanupDeadServers                            bool
	MaxTrailingLogs, MinQuorum                    int
	LastContactThreshold, ServerStabilizationTime string
}

// Autopilot needs a leader, and operator:read.
func (c *Client) Autopilot(ctx context.Context) (settings Autopilot, err error) {
	err = c.get(ctx, "/v1/operator/autopilot/configuration", &settings, api.QueryOptions{})
	return settings, err
}

// CatalogAgents leaves out the nodes that no agent has registered, and those that the token may not read.
func (c *Client) CatalogAgents(ctx context.Context) (agents []Node, err error) {
	var nodes []struct {
		Node, ID, Address string
		Meta              map[string]string
	}
	err = c.get(ctx, "/v1/catalog/nodes", &nodes, stale)
	for _, n := range nodes {
		if _, isAgent := n.Meta["consul-network-segment"]; isAgent {
			agents = append(agents, Node{n.Node, n.ID, n.Address})
		}
	}
	return agents, err
}
