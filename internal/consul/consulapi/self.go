package consulapi

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/hashicorp/consul/api"
)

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

// selfReply is the part of /v1/agent/self that is used.
type selfReply struct {
	Config struct {
		// Server is nil in a reply that is not Consul's.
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

// Self asks the agent about itself. It needs agent:read.
func (c *Client) Self(ctx context.Context) (Self, error) {
	var reply selfReply
	if err := c.get(ctx, "/v1/agent/self", &reply, api.QueryOptions{}); err != nil {
		return Self{}, err
	}
	config, member := reply.Config, reply.Member
	if config.Server == nil {
		return Self{}, ErrGarbled
	}

	applied, _ := strconv.ParseUint(reply.Stats.Raft["applied_index"], 10, 64) // a client has none
	return Self{
		Node:         Node{Name: config.NodeName, ID: config.NodeID, Address: member.Addr},
		Server:       *config.Server,
		Replica:      member.Tags["nonvoter"] != "" || member.Tags["read_replica"] != "",
		RaftAddress:  net.JoinHostPort(member.Addr, member.Tags["port"]),
		AppliedIndex: applied,
		Flags: []string{
			"-node=" + config.NodeName,
			"-datacenter=" + config.Datacenter,
			fmt.Sprint("-server=", *config.Server),
			"-data-dir=" + reply.DebugConfig.DataDir,
			"-bind=" + reply.DebugConfig.BindAddr,
			"-advertise=" + member.Addr,
			fmt.Sprint("-serf-lan-port=", member.Port),
		},
	}, nil
}
