package consulapi

import (
	"context"
	"slices"
)

// Node is how an agent is known, to itself or to the catalog.
type Node struct{ Name, ID, Address string }

// OwnNode returns the agent's name, ID and address. It needs agent:read.
func (c *Client) OwnNode(ctx context.Context) (Node, error) {
	var reply struct {
		Config struct{ NodeName, NodeID string }
		Member struct{ Addr string }
	}
	err := c.Get(ctx, "/v1/agent/self", &reply)
	return Node{reply.Config.NodeName, reply.Config.NodeID, reply.Member.Addr}, err
}

// CatalogNode returns the catalog's node of a name, and whether its serf check
// fails. The Node is empty if there is none, or the token lacks node:read.
func (c *Client) CatalogNode(ctx context.Context, name string) (node Node, failed bool, err error) {
	var reply struct {
		Node struct{ Node, ID, Address string }
	}
	type check struct{ CheckID, Status string }
	var checks []check
	if err = c.Get(ctx, "/v1/catalog/node/"+name+"?stale=", &reply); err == nil {
		err = c.Get(ctx, "/v1/health/node/"+name+"?stale=", &checks)
	}
	return Node{reply.Node.Node, reply.Node.ID, reply.Node.Address}, slices.Contains(checks, check{"serfHealth", "critical"}), err
}
