package diagnosis

import (
	"errors"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Listed reads an entry of a member list.
func Listed(m gossip.Member) Member {
	version, _, _ := strings.Cut(m.Tag("build"), ":")
	entry := Member{
		Name: m.Name, ID: m.ID(), Datacenter: m.Tag("dc"), Version: version, Addr: m.Addr, Alive: m.Running(),
		Expect: m.Expect(), Bootstrap: m.Tag("bootstrap") != "", Replica: m.IsReplica(), OffersTLS: m.Tag("use_tls") != "",
	}
	if addr, ok := m.Port("port"); ok && m.IsServer() {
		entry.RaftAddr, entry.Server = addr, true
	}
	return entry
}

// Configured returns the agent that the settings describe.
func Configured(l agent.Local) ObservedAgent {
	c := l.Config
	a := ObservedAgent{Settings: &l, Reach: Planned, Member: Member{Name: c.NodeName.V, Addr: l.Network.Member(), Server: c.Server.V && !c.Server.Unknown}}
	if dc := c.Datacenter; !dc.Unknown && !strings.Contains(dc.V, "$") && (dc.IsSet() || !c.Incomplete()) {
		a.Datacenter = dc.V
	}
	if a.Bootstrap = a.Server && (c.Bootstrap.V || c.BootstrapExpect.V == 1); a.Server && !a.Bootstrap {
		a.Expect = c.BootstrapExpect.V
	}
	return a
}

// Resolved reads the lookup of a join entry. Consul joins what a wildcard gives too.
func Resolved(result dnswait.Result) Name {
	name := Name{Entry: result.Peer.Host, Addrs: result.Others}
	if wildcard, is := errors.AsType[*dnswait.WildcardError](result.Err); is {
		name.Addrs = wildcard.Addrs
	} else if result.Err != nil {
		name.Err = result.Err.Error()
	}
	return name
}

// Before returns what an agent that has yet to start knows without a question to its peers.
func Before(s agent.Start, stage Stage) Cluster {
	c := Cluster{Stage: stage, Now: s.Now, Agents: []ObservedAgent{Configured(s.Local)}, Names: each(s.Peers.Round.Results, Resolved)}
	// One name can stand for any number of servers, and a single address is a seed.
	if peers := s.Joins.Gating(); len(peers) > 1 && len(peers) == len(s.Joins) && !slices.ContainsFunc(peers, agent.IsName) && !s.Disk.V.RaftState.V {
		c.Seats = len(s.LiteralOthers()) + 1
	}
	return c
}
