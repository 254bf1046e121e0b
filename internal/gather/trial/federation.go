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

const (
	// mostDatacenters is how many are sent a request.
	mostDatacenters = 64
	// mostServers is how many of our own are asked for their datacenters.
	mostServers = 8
)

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
func (t *Trial) datacenters(ctx context.Context, wanServers func() []gossip.Member) agent.Fact[[]outcome.Datacenter] {
	way := t.wayToServers()
	names, err := way.Datacenters(ctx)
	names = slices.DeleteFunc(names, func(name string) bool { return strings.EqualFold(name, t.server.Datacenter) })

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

// missedDatacenters asks the servers of our datacenter that this server's WAN pool lacks. Usually there is none to ask.
func (t *Trial) missedDatacenters(ctx context.Context, wanServers []gossip.Member) []outcome.MissedDatacenter {
	if !t.agent.Config.Server.V {
		return nil
	}
	outside := slices.DeleteFunc(t.list.Servers(), func(server gossip.Member) bool {
		isSame := func(m gossip.Member) bool { return m.Tag("id") == server.Tag("id") }
		return server.Name == t.agent.Config.NodeName.V || slices.ContainsFunc(wanServers, isSame)
	})
	if len(outside) == 0 {
		return nil
	}
	known, err := t.server.Datacenters(ctx)
	if err != nil {
		return nil
	}

	found := make([][]outcome.MissedDatacenter, min(len(outside), mostServers))
	var asking sync.WaitGroup
	for i := range found {
		asking.Go(func() { found[i] = t.reachedOnlyBy(ctx, outside[i], known) })
	}
	asking.Wait()
	return slices.Concat(found...)
}

// reachedOnlyBy returns a datacenter that is not among known, and serves a request through server.
// That it is listed there is not enough, since a datacenter stays listed for days after its end.
func (t *Trial) reachedOnlyBy(ctx context.Context, server gossip.Member, known []string) []outcome.MissedDatacenter {
	addr, _ := server.Port("port")
	other := consulapi.Server{RPC: t.server.RPC, Addr: addr, Datacenter: t.server.Datacenter}

	names, _ := other.Datacenters(ctx)
	for _, name := range names[:min(len(names), mostDatacenters)] {
		if !slices.Contains(known, name) && askForLeader(ctx, other, name).State == outcome.Works {
			return []outcome.MissedDatacenter{{Name: name, Through: server.Name}}
		}
	}
	return nil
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

// lacksSigningCA is asked only beside a server that replicates. A secondary stores the primary's root
// even if the primary refuses to sign its intermediate certificate, and then has no signing key of its own.
func (t *Trial) lacksSigningCA(ctx context.Context) bool {
	if !t.agent.Config.ReplicatesACLs() || t.api == nil {
		return false
	}
	ours, err := t.api.SigningKeyID(ctx, t.server.Datacenter)
	if err != nil || ours == "" {
		return false
	}
	primarys, err := t.api.SigningKeyID(ctx, t.agent.Config.Primary())
	return err == nil && ours == primarys
}
