package consulapi

import (
	"context"
	"errors"

	"github.com/hashicorp/consul/api"
)

// Autopilot is the settings that the cluster keeps in raft.
type Autopilot struct {
	CleanupDeadServers                            bool
	MaxTrailingLogs, MinQuorum                    int
	LastContactThreshold, ServerStabilizationTime string
}

// Autopilot returns those settings. It needs a leader, and operator:read.
func (c *Client) Autopilot(ctx context.Context) (Autopilot, error) {
	var settings Autopilot
	err := c.get(ctx, "/v1/operator/autopilot/configuration", &settings, api.QueryOptions{})
	return settings, err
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
func (c *Client) LeaderIndex(ctx context.Context) (uint64, error) {
	health, err := c.api.Operator().AutopilotServerHealth(new(api.QueryOptions).WithContext(ctx))
	err = c.explain(ctx, err)
	if errors.Is(err, ErrGarbled) {
		// The library takes the status 429 for an unhealthy cluster, and expects JSON. A rate limit has that status too.
		if plainErr := c.get(ctx, "/v1/operator/autopilot/health", &health, api.QueryOptions{}); Limited(plainErr) {
			return 0, plainErr
		}
	}
	if err != nil {
		return 0, err
	}
	var index uint64
	for _, server := range health.Servers {
		if server.Leader {
			index = server.LastIndex
		}
	}
	return index, nil
}
