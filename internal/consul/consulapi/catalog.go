package consulapi

import (
	"context"
	"slices"

	"github.com/hashicorp/consul/api"
)

// Node is how an agent is known, to itself or to the catalog.
type Node struct {
	Name        string `json:"Node"`
	ID, Address string
}

// CatalogServers returns the servers in the catalog. It needs no leader.
// ACLs leave out what the token may not read, and do not say so.
func (c *Client) CatalogServers(ctx context.Context) ([]Node, error) {
	var servers []Node
	err := c.get(ctx, "/v1/catalog/service/consul", &servers, stale)
	return servers, err
}

// CatalogNode returns any server's node of a name, and whether its serf check
// fails. The Node is empty if there is none, or the token lacks node:read.
func (c *Client) CatalogNode(ctx context.Context, name string) (node Node, failed bool, err error) {
	return c.catalogNode(ctx, name, stale)
}

// CurrentCatalogNode is CatalogNode as a leader with a quorum has it.
func (c *Client) CurrentCatalogNode(ctx context.Context, name string) (node Node, failed bool, err error) {
	return c.catalogNode(ctx, name, api.QueryOptions{RequireConsistent: true})
}

func (c *Client) catalogNode(ctx context.Context, name string, options api.QueryOptions) (node Node, failed bool, err error) {
	var reply struct{ Node Node }
	if err := c.get(ctx, "/v1/catalog/node/"+name, &reply, options); err != nil {
		return reply.Node, false, err
	}

	type check struct{ CheckID, Status string }
	var checks []check
	err = c.get(ctx, "/v1/health/node/"+name, &checks, options)
	failed = slices.Contains(checks, check{CheckID: "serfHealth", Status: "critical"})
	return reply.Node, failed, err
}

// CatalogAgents returns the catalog's nodes. It leaves out those that no agent has
// registered, and those that the token may not read.
func (c *Client) CatalogAgents(ctx context.Context) ([]Node, error) {
	var nodes []struct {
		Node, ID, Address string
		Meta              map[string]string
	}
	err := c.get(ctx, "/v1/catalog/nodes", &nodes, stale)

	var agents []Node
	for _, n := range nodes {
		if _, isAgent := n.Meta[agentsMetaKey]; isAgent {
			agents = append(agents, Node{Name: n.Node, ID: n.ID, Address: n.Address})
		}
	}
	return agents, err
}
