package gossip

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
)

// ErrUnfit marks a peer that Consul's own join would refuse.
var ErrUnfit = errors.New("a join would be refused")

// Introduce joins the agent whose list is ours to peer, on its behalf. Each gets
// the other's list as a join, so each also applies Consul's own tests for one.
func (c Client) Introduce(ctx context.Context, ours List, peer netip.AddrPort) error {
	theirs, err := c.Members(ctx, peer)
	switch {
	case err == nil:
		// A join that one side took and the other refused would be half made.
		err = joinable(ours, theirs)
	case !errors.Is(err, errUnreadable) && !errors.Is(err, errRefused):
		return err
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnfit, err)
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
