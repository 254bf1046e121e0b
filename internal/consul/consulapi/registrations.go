package consulapi

import (
	"context"
	"net/netip"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// agentsMetaKey is set by every agent that registers its node, if only to an empty value.
const agentsMetaKey = "consul-network-segment"

// NodeState is what the catalog shows of an agent's node.
type NodeState int

// The states of a node.
const (
	// NodeUnseen is one that the catalog lacks, or that the token may not read.
	NodeUnseen NodeState = iota
	// NodeByLeader has only the entry that the leader makes for every live member.
	NodeByLeader
	// NodeByAgent has been registered by its agent.
	NodeByAgent
)

// Registrations are the services and checks of one node. ACLs leave out what the token may not read.
type Registrations struct {
	// Services has the ID of each service, and Checks the status of each check by its ID.
	Services map[string]struct{}
	Checks   map[string]string
}

// LocalRegistrations returns what the agent itself holds. It asks no server.
func (c *Client) LocalRegistrations(ctx context.Context) (Registrations, error) {
	local := Registrations{Checks: map[string]string{}}
	if err := c.get(ctx, "/v1/agent/services", &local.Services, api.QueryOptions{}); err != nil {
		return Registrations{}, err
	}

	var checks map[string]struct{ Status string }
	err := c.get(ctx, "/v1/agent/checks", &checks, api.QueryOptions{})
	for id, check := range checks {
		local.Checks[id] = check.Status
	}
	return local, err
}

// CatalogRegistrations returns what any server's catalog holds of a node.
func (c *Client) CatalogRegistrations(ctx context.Context, node string) (NodeState, Registrations, error) {
	var reply *struct {
		Node     struct{ Meta map[string]string }
		Services map[string]struct{}
	}
	err := c.get(ctx, "/v1/catalog/node/"+node, &reply, stale)
	if err != nil || reply == nil {
		return NodeUnseen, Registrations{}, err
	}
	state := NodeByLeader
	if _, byAgent := reply.Node.Meta[agentsMetaKey]; byAgent {
		state = NodeByAgent
	}

	var checks []struct{ CheckID, Status string }
	err = c.get(ctx, "/v1/health/node/"+node, &checks, stale)
	listed := Registrations{Services: reply.Services, Checks: map[string]string{}}
	for _, check := range checks {
		listed.Checks[check.CheckID] = check.Status
	}
	return state, listed, err
}

// NodeState asks one server's catalog about a node. It sends the token as KnowsToken does.
func (r RPC) NodeState(ctx context.Context, addr netip.AddrPort, datacenter, node string, token secret.Text) (NodeState, error) {
	state := NodeUnseen
	readMeta := func(in *msgpack.Reader) {
		for key := range in.Map() {
			if string(key) == agentsMetaKey {
				state = NodeByAgent
			}
			in.Skip()
		}
	}
	readNode := func(in *msgpack.Reader) {
		state = NodeByLeader
		onlyField("Meta", unlessNil(readMeta))(in)
	}
	readResult := onlyField("NodeServices", unlessNil(onlyField("Node", unlessNil(readNode))))

	args := arguments(map[string]string{
		"Datacenter": datacenter,
		"Node":       node,
		"Token":      token.Reveal(),
		"Filter":     `ID == "` + placeholderName + `"`, // it leaves the services out, however many there are
	}, "AllowStale")
	err := r.withSession(ctx, verifiedServer(addr), func(s *session) error {
		if err := s.ping(); err != nil {
			return err
		}
		return s.callWith("Catalog.NodeServices", args, readResult)
	})
	return state, redactToken(ctx, token, err)
}

func unlessNil(readValue resultReader) resultReader {
	return func(in *msgpack.Reader) {
		if !in.SkipNil() {
			readValue(in)
		}
	}
}
