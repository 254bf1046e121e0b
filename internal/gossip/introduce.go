package gossip

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
)

// Introduce joins the agent whose list is ours to peer, on its behalf. Each gets
// the other's list as a join, so each also applies Consul's own tests for one.
func (c Client) Introduce(ctx context.Context, ours List, peer netip.AddrPort) error {
	theirs, err := c.Members(ctx, peer)
	if err != nil {
		return err
	}
	// A join that one side took and the other refused would be half made.
	if err := joinable(ours, theirs); err != nil {
		return err
	}
	if _, err := c.pushPull(ctx, peer, ours, true); err != nil {
		return err
	}
	_, err = c.pushPull(ctx, ours.From, theirs, true)
	return err
}

func joinable(ours, theirs List) error {
	if ours.Datacenter() != theirs.Datacenter() {
		return fmt.Errorf("it is in the datacenter %q", theirs.Datacenter())
	}
	names := map[string]string{}
	for _, list := range []List{ours, theirs} {
		for _, m := range list.Members {
			id := m.ID()
			if id == "" || m.State == Left {
				continue
			}
			if other, taken := names[id]; taken && !strings.EqualFold(other, m.Name) {
				return fmt.Errorf("the members %q and %q have the same node ID", other, m.Name)
			}
			names[id] = m.Name
		}
	}
	return nil
}
