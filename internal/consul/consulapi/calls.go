package consulapi

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/hashicorp/consul/api"
)

var stale = api.QueryOptions{AllowStale: true}

func anonymous(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutToken{}, true)
}

// Leader returns the leader's raft address, or "" if the agent knows none. It sends no token.
func (c *Client) Leader(ctx context.Context) (leader string, err error) {
	err = c.get(anonymous(ctx), "/v1/status/leader", &leader, api.QueryOptions{})
	return oneLine(leader, c.token), err
}

// Peers returns the addresses in raft, non-voters included, sorted. It sends no token.
func (c *Client) Peers(ctx context.Context) (peers []netip.AddrPort, err error) {
	var listed []string
	err = c.get(anonymous(ctx), "/v1/status/peers", &listed, api.QueryOptions{})
	for _, text := range listed {
		if addr := ParseAddress(text); addr.IsValid() {
			peers = append(peers, addr)
		}
	}
	slices.SortFunc(peers, netip.AddrPort.Compare)
	return peers, err
}

// ReadConsistently makes a read that a leader serves only once it has taken up
// its work, and a quorum has confirmed it. ACLs filter the answer, and deny nothing.
func (c *Client) ReadConsistently(ctx context.Context) error {
	return unlessDenied(c.get(anonymous(ctx), "/v1/session/node/"+nobody, new([]struct{}), api.QueryOptions{RequireConsistent: true}))
}

// unlessDenied passes over a refusal of the agent's default token, or of the endpoint, which says nothing of the leader.
func unlessDenied(err error) error {
	if Denied(err) || says(err, "ACL") {
		return nil
	}
	return err
}

// Leave makes the agent leave gracefully. It needs agent:write.
func (c *Client) Leave(ctx context.Context) error { return c.put(ctx, "/v1/agent/leave") }

// Join makes the agent join a peer, as `consul join` does. It needs agent:write.
func (c *Client) Join(ctx context.Context, peer netip.AddrPort) error {
	return c.put(ctx, "/v1/agent/join/"+peer.String())
}

// Node is how an agent is known, to itself or to the catalog.
type Node struct {
	Name        string `json:"Node"`
	ID, Address string
}

// Self is what an agent says of itself.
type Self struct {
	Node
	Server, Replica bool
	// RaftAddress is how raft names a server.
	RaftAddress string
	// AppliedIndex is the last log entry that a server has applied.
	AppliedIndex uint64
	// Flags are those that would give an agent the same name, place and data directory.
	Flags []string
}

// Self needs agent:read.
func (c *Client) Self(ctx context.Context) (Self, error) {
	var reply struct {
		Config struct {
			Server                       *bool
			NodeName, NodeID, Datacenter string
		}
		DebugConfig struct{ DataDir, BindAddr string }
		Member      struct {
			Addr string
			Port int
			Tags map[string]string
		}
		Stats struct{ Raft map[string]string }
	}
	if err := c.get(ctx, "/v1/agent/self", &reply, api.QueryOptions{}); err != nil {
		return Self{}, err
	}
	config, member := reply.Config, reply.Member
	if config.Server == nil {
		return Self{}, ErrGarbled
	}
	applied, _ := strconv.ParseUint(reply.Stats.Raft["applied_index"], 10, 64) // a client has none
	return Self{
		Node: Node{config.NodeName, config.NodeID, member.Addr}, Server: *config.Server, Replica: member.Tags["nonvoter"] != "" || member.Tags["read_replica"] != "", AppliedIndex: applied,
		RaftAddress: net.JoinHostPort(member.Addr, member.Tags["port"]),
		Flags: []string{
			"-node=" + config.NodeName, "-datacenter=" + config.Datacenter, fmt.Sprint("-server=", *config.Server), "-data-dir=" + reply.DebugConfig.DataDir,
			"-bind=" + reply.DebugConfig.BindAddr, "-advertise=" + member.Addr, fmt.Sprint("-serf-lan-port=", member.Port),
		},
	}, nil
}

// RaftServer is an entry of the raft configuration.
type RaftServer struct {
	ID, Address string
	Voter       bool
}

// RaftServers returns the leader's raft configuration, or with anyCopy that of
// whichever server is asked, which needs no leader. It needs operator:read.
func (c *Client) RaftServers(ctx context.Context, anyCopy bool) ([]RaftServer, error) {
	var reply struct{ Servers []RaftServer }
	err := c.get(ctx, "/v1/operator/raft/configuration", &reply, api.QueryOptions{AllowStale: anyCopy})
	return reply.Servers, err
}

// LeaderIndex returns how long the leader's log was when autopilot last looked,
// which it does every two seconds. It is 0 before a new leader's first look. It
// needs operator:read.
func (c *Client) LeaderIndex(ctx context.Context) (index uint64, err error) {
	health, err := c.api.Operator().AutopilotServerHealth(new(api.QueryOptions).WithContext(ctx))
	if err != nil {
		return 0, c.clean(ctx, err)
	}
	for _, server := range health.Servers {
		if server.Leader {
			index = server.LastIndex
		}
	}
	return index, nil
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
