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

// IntroduceClients tells our agent of the live clients in their list that it lacks, and returns how many those are.
// Their servers are left out, since those may have moved, and Consul would then refuse the new addresses.
func (c Client) IntroduceClients(ctx context.Context, ours, theirs List) (int, error) {
	if err := Joinable(ours, theirs); err != nil {
		return 0, err
	}
	known := map[string]bool{}
	for _, m := range ours.Members {
		known[m.Name] = true
	}
	var clients List
	for _, m := range theirs.Members {
		if m.State == Alive && !m.IsServer() && !known[m.Name] {
			clients.Members = append(clients.Members, m)
		}
	}
	if len(clients.Members) == 0 {
		return 0, nil
	}
	_, err := c.pushPull(ctx, ours.From, clients, true)
	return len(clients.Members), err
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
