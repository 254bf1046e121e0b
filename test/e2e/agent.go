//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/nodeid"
	"github.com/consul-init/consul-init/test/rig"
)

// SomeID is a UUID that no agent or token has by itself.
const SomeID = "6f1c2a9e-3b7d-4e58-9a10-c4d5e6f70812"

// API returns a client for the node's agent.
func (n *Node) API() rig.API { return n.World.Agent(n.Host) }

// ID asks the running agent for its node ID.
func (n *Node) ID() string {
	n.T.Helper()
	id, err := n.API().NodeID()
	Must(n.T, err)
	return id
}

// DerivedID is what auto mode gives a client called worker-1 on n.
func (n *Node) DerivedID() string {
	return nodeid.Agent{
		Name:   "worker-1",
		Addr:   netip.AddrPortFrom(n.Addr, 8301),
		BootID: strings.TrimSpace(n.ReadFile("/proc/sys/kernel/random/boot_id")),
	}.Derived()
}

// DebugConfig is a part of the settings that an agent reports of itself.
type DebugConfig struct {
	NodeName, Datacenter, RetryJoinIntervalLAN, AdvertiseAddrLAN string
	ServerMode                                                   bool
	SerfPortLAN                                                  int
	RetryJoinLAN                                                 []string
	NodeMeta                                                     map[string]string
}

// DebugConfig returns the settings that the running agent ended up with.
func (n *Node) DebugConfig() (config DebugConfig) {
	n.T.Helper()
	self, err := n.API().Agent().Self()
	Must(n.T, err)
	data, err := json.Marshal(self["DebugConfig"])
	Must(n.T, err)
	Must(n.T, json.Unmarshal(data, &config))
	return config
}

// Stores writes key to the KV store through the agent.
func (n *Node) Stores(key string) {
	n.T.Helper()
	n.World.Until(n.Name+" stores a key", func() error {
		_, err := n.API().KV().Put(&api.KVPair{Key: key}, nil)
		return err
	})
}

// HoldsOnly asserts that key is all that the KV store holds.
func (n *Node) HoldsOnly(key string) {
	n.T.Helper()
	n.World.Until(n.Name+" has its own data", func() error {
		keys, _, err := n.API().KV().Keys("", "", nil)
		if err == nil && fmt.Sprint(keys) != "["+key+"]" {
			n.T.Fatalf("%s holds %v", n.Name, keys)
		}
		return err
	})
}

// IsAlone asserts that the agent knows no other member.
func (n *Node) IsAlone() {
	n.T.Helper()
	if members, err := n.API().Agent().Members(false); len(members) != 1 {
		n.T.Fatalf("%s has %d members (%v)", n.Name, len(members), err)
	}
}

// Remembers waits until the serf snapshot on disk lists peer.
func (n *Node) Remembers(peer *Node) {
	n.T.Helper()
	n.World.Until("the snapshot lists "+peer.Name, func() error {
		remembered := datadir.ReadRemembered(machine.Local().Disk, n.DataDir, n.Name, false)
		if slices.Contains(remembered.Peers, netip.AddrPortFrom(peer.Addr, 8301)) {
			return nil
		}
		// Serf flushes its snapshot only when something happens.
		_, _, err := peer.API().Event().Fire(&api.UserEvent{Name: "flush"}, nil)
		return errors.Join(errors.New("not yet"), err)
	})
}

// HoldsServiceAndLock gives the agent a service, and a lock that ends with its serf check.
// The function that it returns fails if either has been lost, even for a moment.
func (n *Node) HoldsServiceAndLock(server *Node) (stillHolds func()) {
	w := n.World
	w.T.Helper()
	Must(w.T, n.API().Agent().ServiceRegister(&api.AgentServiceRegistration{Name: "shop", Port: 80}))
	registered := func() (uint64, error) {
		services, _, err := server.API().Catalog().Service("shop", "", nil)
		if len(services) != 1 || services[0].Address != n.Addr.String() {
			return 0, errors.Join(fmt.Errorf("the catalog has %d of the service", len(services)), err)
		}
		return services[0].CreateIndex, nil
	}
	var since uint64
	var session string
	w.Until("the service is registered and the lock held", func() (err error) {
		since, err = registered()
		if err != nil {
			return err
		}
		session, _, err = server.API().Session().Create(&api.SessionEntry{Node: n.Name}, nil)
		if err != nil {
			return err
		}
		_, _, err = server.API().KV().Acquire(&api.KVPair{Key: "lock", Session: session}, nil)
		return err
	})
	return func() {
		w.T.Helper()
		w.Until(n.Name+" still has its service and its lock", func() error {
			now, err := registered()
			lock, _, lockErr := server.API().KV().Get("lock", nil)
			if err := errors.Join(err, lockErr); err != nil {
				return err
			}
			if now != since || lock == nil || lock.Session != session {
				w.T.Fatalf("%s lost its service (index %d, then %d) or its lock (%v)", n.Name, since, now, lock)
			}
			return nil
		})
	}
}
