package consulapi

import (
	"context"
	"slices"
)

// Node is how an agent is known, to itself or to the catalog.
type Node struct {
	Name        string `json:"Node"`
	ID, Address string
}

// CatalogServers needs no leader. ACLs leave out what the token may not read, and do not say so.
func (c *Client) CatalogServers(ctx context.Context) (servers []Node, err error) {
	err = c.get(ctx, "/v1/catalog/service/consul", &servers, stale)
	return servers, err
}

// CatalogNode returns the catalog's node of a name, and whether its serf check
// fails. The Node is empty if there is none, or the token lacks node:read.
func (c *Client) CatalogNode(ctx context.Context, name string) (node Node, failed bool, err error) {
	var reply struct{ Node Node }
	type check struct{ CheckID, Status string }
	var checks []check
	if err = c.get(ctx, "/v1/catalog/node/"+name, &reply, stale); err == nil {
		err = c.get(ctx, "/v1/health/node/"+name, &checks, stale)
	}
	return reply.Node, slices.Contains(checks, check{"serfHealth", "critical"}), err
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
