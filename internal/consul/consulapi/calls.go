package consulapi

import (
	"context"
	"net/netip"
	"slices"

	"github.com/hashicorp/consul/api"
)

var stale = api.QueryOptions{AllowStale: true}

// Leader returns the leader's raft address, or "" if the agent knows none. It sends no token.
func (c *Client) Leader(ctx context.Context) (string, error) {
	var leader string
	err := c.get(WithoutToken(ctx), "/v1/status/leader", &leader, api.QueryOptions{})
	return oneLine(leader, c.token), err
}

// Peers returns the addresses in raft, non-voters included, sorted. It sends no token.
func (c *Client) Peers(ctx context.Context) ([]netip.AddrPort, error) {
	var listed []string
	err := c.get(WithoutToken(ctx), "/v1/status/peers", &listed, api.QueryOptions{})

	var peers []netip.AddrPort
	for _, text := range listed {
		if addr := ParseAddress(text); addr.IsValid() {
			peers = append(peers, addr)
		}
	}
	slices.SortFunc(peers, netip.AddrPort.Compare)
	return peers, err
}

// TryRead makes a read that a leader serves only once it has taken up its work, and a
// quorum has confirmed it. It sends no token: ACLs filter the answer, and deny nothing.
func (c *Client) TryRead(ctx context.Context) error {
	var sessions []struct{}
	return c.get(WithoutToken(ctx), "/v1/session/node/"+placeholderName, &sessions, api.QueryOptions{RequireConsistent: true})
}

// ReadConsistently is TryRead for a caller that gives the leader the benefit of the doubt if the read is [Refused].
func (c *Client) ReadConsistently(ctx context.Context) error { return unlessRefused(c.TryRead(ctx)) }

func unlessRefused(err error) error {
	if Refused(err) {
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
