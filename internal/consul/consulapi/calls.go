package consulapi

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"strconv"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// Leader returns the leader's raft address, or "" if the agent knows none. It
// needs no token, and sends none.
func (c *Client) Leader(ctx context.Context) (leader string, err error) {
	anonymous := *c
	anonymous.token = secret.Text{}
	err = anonymous.Get(ctx, "/v1/status/leader", &leader)
	return oneLine(leader, c.token), err
}

// Leave makes the agent leave gracefully. It needs agent:write.
func (c *Client) Leave(ctx context.Context) error {
	_, err := c.do(ctx, http.MethodPut, "/v1/agent/leave")
	return err
}

// Join makes the agent join a peer, as `consul join` does. It needs agent:write.
func (c *Client) Join(ctx context.Context, peer netip.AddrPort) error {
	_, err := c.do(ctx, http.MethodPut, "/v1/agent/join/"+peer.String())
	return err
}

// Self is what an agent says of itself.
type Self struct {
	Server bool
	// ID and RaftAddress are how raft names a server.
	ID, RaftAddress string
	// AppliedIndex is the last log entry that a server has applied.
	AppliedIndex uint64
}

// Self needs agent:read.
func (c *Client) Self(ctx context.Context) (Self, error) {
	var reply struct {
		Config struct {
			Server *bool
			NodeID string
		}
		Member struct {
			Addr string
			Tags map[string]string
		}
		Stats struct{ Raft map[string]string }
	}
	if err := c.Get(ctx, "/v1/agent/self", &reply); err != nil {
		return Self{}, err
	}
	if reply.Config.Server == nil {
		return Self{}, ErrGarbled
	}
	applied, _ := strconv.ParseUint(reply.Stats.Raft["applied_index"], 10, 64) // a client has none
	return Self{
		Server: *reply.Config.Server, ID: reply.Config.NodeID, AppliedIndex: applied,
		RaftAddress: net.JoinHostPort(reply.Member.Addr, reply.Member.Tags["port"]),
	}, nil
}

// RaftServer is an entry of the raft configuration.
type RaftServer struct {
	ID, Address string
	Voter       bool
}

// RaftServers returns the leader's raft configuration. It needs operator:read.
func (c *Client) RaftServers(ctx context.Context) ([]RaftServer, error) {
	var reply struct{ Servers []RaftServer }
	err := c.Get(ctx, "/v1/operator/raft/configuration", &reply)
	return reply.Servers, err
}

// LeaderIndex returns how long the leader's log was when autopilot last looked,
// which it does every two seconds. It is 0 before a new leader's first look. It
// needs operator:read.
func (c *Client) LeaderIndex(ctx context.Context) (index uint64, err error) {
	var reply struct {
		Servers []struct {
			Leader    bool
			LastIndex uint64
		}
	}
	// Consul gives the same body with this status when any server is unwell.
	err = c.getAlso(ctx, "/v1/operator/autopilot/health", &reply, http.StatusTooManyRequests)
	for _, server := range reply.Servers {
		if server.Leader {
			index = server.LastIndex
		}
	}
	return index, err
}

// ServerIDs returns the node ID that the catalog has for each server's name. It
// needs no leader. ACLs leave out what the token may not read, and do not say so.
func (c *Client) ServerIDs(ctx context.Context) (map[string]string, error) {
	var reply []struct{ Node, ID string }
	err := c.Get(ctx, "/v1/catalog/service/consul?stale=", &reply)
	ids := map[string]string{}
	for _, server := range reply {
		ids[server.Node] = server.ID
	}
	return ids, err
}
