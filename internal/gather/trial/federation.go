package trial

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// mostDatacenters is how many are sent a request.
const mostDatacenters = 64

var (
	errNoLeaderThere = errors.New("it has no leader")
	errTooMany       = errors.New("there are too many datacenters")
)

// federated is the agent's HTTP API, or else a server's RPC port.
type federated interface {
	Datacenters(context.Context) ([]string, error)
	HasLeader(ctx context.Context, datacenter string) (bool, error)
	Replication(ctx context.Context, datacenter string) (consulapi.Replication, error)
}

func (t *Trial) wayToServers() federated {
	if t.api != nil {
		return t.api
	}
	return t.server
}

// datacenters sends a request to each other datacenter in the WAN pool.
func (t *Trial) datacenters(ctx context.Context) agent.Fact[[]outcome.Datacenter] {
	way := t.wayToServers()
	names, err := way.Datacenters(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, t.server.Datacenter) })

	wanServers := sync.OnceValue(func() []gossip.Member { return t.wanServers(ctx) })
	found := make([]outcome.Datacenter, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		found[i] = outcome.Datacenter{Name: name, There: outcome.Attempt{State: outcome.NotTried, Err: errTooMany}}
		if i < mostDatacenters {
			asking.Go(func() { found[i].There = askForLeader(ctx, way, name) })
			asking.Go(func() { found[i].Back = t.askBack(ctx, name, wanServers()) })
			asking.Go(func() { found[i].HasOtherPrimary = t.hasOtherPrimary(ctx, name) })
		}
	}
	asking.Wait()
	return agent.FactOf(found, err)
}

func askForLeader(ctx context.Context, way federated, datacenter string) outcome.Attempt {
	return attempt(func() error {
		hasLeader, err := way.HasLeader(ctx, datacenter)
		if err == nil && !hasLeader {
			return errNoLeaderThere
		}
		return err
	})
}

// hasOtherPrimary is asked only beside a server of a primary datacenter under ACLs.
func (t *Trial) hasOtherPrimary(ctx context.Context, datacenter string) bool {
	config := t.agent.Config
	if !config.Server.V || !config.ACLsEnabled() || config.IsSecondary() || config.Incomplete() {
		return false
	}
	status, err := t.wayToServers().Replication(ctx, datacenter)
	return err == nil && !strings.EqualFold(status.SourceDatacenter, t.server.Datacenter)
}

// wanServers returns none beside a client.
func (t *Trial) wanServers(ctx context.Context) []gossip.Member {
	addr, hasWAN := t.agent.Network.Listening("serf_wan")
	if !hasWAN {
		return nil
	}
	list, _ := contact.OnWAN(t.agent.Local, t.agent.Gossip()).Members(ctx, addr)
	return list.Servers()
}

// askBack has a server of another datacenter send a request to ours. Behind NAT, one direction often works alone.
func (t *Trial) askBack(ctx context.Context, datacenter string, wanServers []gossip.Member) outcome.Attempt {
	i := slices.IndexFunc(wanServers, func(m gossip.Member) bool { return m.Tag("dc") == datacenter })
	if i < 0 || wanServers[i].Tag("wanfed") != "" { // through mesh gateways, its RPC port is not for us
		return outcome.Attempt{}
	}
	addr, _ := wanServers[i].Port("port")
	theirs := consulapi.Server{RPC: t.server.RPC, Addr: addr, Datacenter: datacenter}

	// Only once it has answered for itself is a failure about the way back.
	if _, err := theirs.HasLeader(ctx, datacenter); err != nil {
		return outcome.Attempt{}
	}
	return attempt(func() error {
		_, err := theirs.HasLeader(ctx, t.server.Datacenter)
		return err
	})
}

func (t *Trial) replication(ctx context.Context) agent.Fact[consulapi.Replication] {
	if !t.agent.Config.IsSecondary() || !t.agent.Config.ACLsEnabled() {
		return agent.Fact[consulapi.Replication]{}
	}
	status, err := t.wayToServers().Replication(ctx, t.server.Datacenter)

	// A leader that has just been elected has yet to make its first try.
	if err == nil && status.LastSuccess.IsZero() && hasTimeToRepeat(ctx) {
		status, err = t.wayToServers().Replication(ctx, t.server.Datacenter)
	}
	return agent.FactOf(status, err)
}
