package gossip

import (
	"context"
	"fmt"
	"strings"
)

// Introduce joins two agents on their behalf. Each gets the other's list as a
// join, so each applies Consul's own tests for one. Unlike Consul's own join, it
// makes our agent deliver their old user events: see HandsOverUserEvents.
func (c Client) Introduce(ctx context.Context, ours, theirs List) error {
	// A join that one side took and the other refused would be half made.
	if err := Joinable(ours, theirs); err != nil {
		return err
	}
	if _, err := c.pushPull(ctx, theirs.From, ours, true); err != nil {
		return err
	}
	_, err := c.pushPull(ctx, ours.From, theirs, true)
	return err
}

// Joinable says why Consul would refuse to join two pools that share a key.
func Joinable(ours, theirs List) error {
	if ours.Datacenter() != theirs.Datacenter() {
		return fmt.Errorf("it is in the datacenter %.64q", theirs.Datacenter())
	}
	nameByID := map[string]string{}
	for _, list := range []List{ours, theirs} {
		for _, m := range list.Members {
			id := m.ID()
			if id == "" || m.State == Left {
				continue
			}
			if other, taken := nameByID[id]; taken && !strings.EqualFold(other, m.Name) {
				return fmt.Errorf("the members %q and %q have the same node ID", other, m.Name)
			}
			nameByID[id] = m.Name
		}
	}
	return nil
}
