//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/rig"
)

// clientLaps are the times that ofClients takes. A silent client's own time counts only from when
// the cluster gives it up, since no handover may come sooner.
var clientLaps = []string{"all back", "the longest of one"}

// ofClients moves count clients at once, and judges their return by one server's gossip and the catalog.
func (o outage) ofClients(count int) func(*trial, []*rig.Host) error {
	return func(t *trial, servers []*rig.Host) error {
		clients, err := t.formWithClients(servers, count)
		if err != nil {
			return err
		}
		moved, err := o.move(t, clients...)
		if err != nil {
			return err
		}
		if err := o.losePackets(moved, servers); err != nil {
			return err
		}

		began := time.Now()
		r := returns{server: t.Agent(servers[0]), silent: o.unplugs}
		for i, h := range moved {
			r.clients = append(r.clients, &returning{old: clients[i], next: h, since: time.Now()})
			if err := t.start([]*rig.Host{h}); err != nil {
				return err
			}
			_ = r.allBack() // it notes the times of those that are back before the last has started
		}
		if err := t.lap(began, r.allBack); err != nil {
			return err
		}
		t.laps = append(t.laps, r.longest)
		return nil
	}
}

func (t *trial) formWithClients(servers []*rig.Host, count int) ([]*rig.Host, error) {
	if err := t.form(servers); err != nil {
		return nil, err
	}
	var clients []*rig.Host
	for i := range count {
		client, err := t.AddHost(fmt.Sprint("worker-", i))
		if err != nil {
			return nil, err
		}
		clients = append(clients, client)
	}
	if err := t.start(clients); err != nil {
		return nil, err
	}
	err := t.awaitHealthy(slices.Concat(servers, clients))
	t.letGossipDieDown()
	return clients, err
}

// losePackets drops packets both ways between the clients and the servers.
func (o outage) losePackets(clients, servers []*rig.Host) error {
	if o.lossPercent == 0 {
		return nil
	}
	var errs []error
	for _, client := range clients {
		for _, server := range servers {
			errs = append(errs,
				client.Drop(rig.Filter{From: server.Addr, Percent: o.lossPercent}),
				server.Drop(rig.Filter{From: client.Addr, Percent: o.lossPercent}))
		}
	}
	return errors.Join(errs...)
}

// returns follows the clients that have moved.
type returns struct {
	server  rig.API
	silent  bool
	clients []*returning
	longest time.Duration
}

type returning struct {
	old, next *rig.Host
	// since is its start or, if that is later, the last moment at which its silent former self was seen as alive.
	since time.Time
	back  bool
}

func (r *returns) allBack() error {
	members, membersErr := r.server.Agent().Members(false)
	nodes, _, nodesErr := r.server.Catalog().Nodes(nil)
	passing, _, checksErr := r.server.Health().State(api.HealthPassing, nil)
	if err := errors.Join(membersErr, nodesErr, checksErr); err != nil {
		return err
	}

	missing := 0
	for _, c := range r.clients {
		switch {
		case c.back:
		case r.silent && aliveAt(members, c.old) != nil:
			c.since = time.Now()
			missing++
		case isRegistered(aliveAt(members, c.next), nodes, passing):
			c.back = true
			r.longest = max(r.longest, time.Since(c.since))
		default:
			missing++
		}
	}
	if missing > 0 {
		return fmt.Errorf("%d clients are not back", missing)
	}
	return nil
}

// aliveAt returns the live member at the address of h, or nil.
func aliveAt(members []*api.AgentMember, h *rig.Host) *api.AgentMember {
	const alive = 1
	for _, m := range members {
		if m.Addr == h.Addr.String() && m.Status == alive {
			return m
		}
	}
	return nil
}

func isRegistered(m *api.AgentMember, nodes []*api.Node, passing api.HealthChecks) bool {
	if m == nil {
		return false
	}
	isListed := slices.ContainsFunc(nodes, func(n *api.Node) bool {
		return n.Node == m.Name && n.Address == m.Addr && n.ID == m.Tags["id"]
	})
	return isListed && slices.ContainsFunc(passing, func(c *api.HealthCheck) bool { return c.Node == m.Name })
}

func hasGivenUp(agent rig.API, hosts []*rig.Host) error {
	members, err := agent.Agent().Members(false)
	for _, h := range hosts {
		if aliveAt(members, h) != nil {
			return fmt.Errorf("%s is taken for alive at %v", h.Name, h.Addr)
		}
	}
	return err
}
