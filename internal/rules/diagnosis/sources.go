package diagnosis

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// Listed reads an entry of a member list.
func Listed(m gossip.Member) Member {
	version, _, _ := strings.Cut(m.Tag("build"), ":")
	entry := Member{
		Name:       m.Name,
		ID:         m.ID(),
		Datacenter: m.Tag("dc"),
		Version:    version,
		Addr:       m.Addr,
		Alive:      m.Running(),
		Expect:     m.Expect(),
		Bootstrap:  m.Tag("bootstrap") != "",
		Replica:    m.IsReplica(),
		OffersTLS:  m.Tag("use_tls") != "",
	}
	if addr, ok := m.Port("port"); ok && m.IsServer() {
		entry.Server = true
		entry.RaftAddr = addr
	}
	return entry
}

// Configured returns the agent that the settings describe.
func Configured(l agent.Local) ObservedAgent {
	config := l.Config
	member := Member{
		Name:       config.NodeName.V,
		Datacenter: knownDatacenter(config),
		Addr:       l.Network.Member(),
		Server:     config.Server.V && !config.Server.Unknown,
	}
	if member.Server {
		member.Bootstrap = config.Bootstrap.V || config.BootstrapExpect.V == 1
		if !member.Bootstrap {
			member.Expect = config.BootstrapExpect.V
		}
	}
	return ObservedAgent{Member: member, Settings: &l, Reach: Planned}
}

// Reported returns the server at addr that consul-init holds back. One that still looks for its peers makes no report.
func Reported(addr netip.AddrPort, datacenter string, report *election.Server) ObservedAgent {
	a := ObservedAgent{Member: Member{Addr: addr, Datacenter: datacenter, Server: true}, Reach: Waiting}
	if report == nil {
		return a
	}

	a.Name = report.Name
	a.ID = report.ID
	a.RaftAddr = report.Addr
	a.Raft = &consulapi.ServerStatus{}
	if log := report.Log; log != nil {
		a.Voters = log.Voters
		a.Raft.LastTerm = log.Last.Term
		a.Raft.LastIndex = log.Last.Index
		a.Raft.Peers = each(log.Voters, func(voter election.Voter) netip.AddrPort { return voter.Addr })
		slices.SortFunc(a.Raft.Peers, netip.AddrPort.Compare)
	}
	return a
}

// knownDatacenter is empty if the config does not tell the datacenter for sure.
func knownDatacenter(config *agentconfig.Config) string {
	datacenter := config.Datacenter
	switch {
	case datacenter.Unknown, strings.Contains(datacenter.V, "$"):
		return ""
	case !datacenter.IsSet() && config.Incomplete(): // the part that could not be read may set it
		return ""
	}
	return datacenter.V
}

// programPrefix starts a join entry that names a program.
const programPrefix = "exec="

// Resolved reads the lookup of a join entry. The addresses of a wildcard record count, since Consul joins them too.
func Resolved(result dnswait.Result) Name {
	name := Name{Entry: result.Peer.Host, Addrs: result.Others}
	if wildcard, is := errors.AsType[*dnswait.WildcardError](result.Err); is {
		name.Addrs = wildcard.Addrs
	} else if result.Err != nil {
		name.Err = result.Err.Error()
		name.Unanswered = result.TimedOut() || strings.HasPrefix(name.Entry, programPrefix)
	}
	return name
}

// Before returns what an agent that has yet to start knows without asking its peers.
func Before(s agent.Start, stage Stage) Cluster {
	c := Cluster{
		Stage:       stage,
		Now:         s.Now,
		Agents:      []ObservedAgent{Configured(s.Local)},
		JoinEntries: each(s.Peers.Round.Results, Resolved),
	}

	// Only a list of addresses tells how many servers there can be. A name can
	// stand for any number of them, and a single address is just a way in.
	peers := s.Joins.Gating()
	listsAddresses := len(peers) > 1 && len(peers) == len(s.Joins) && !slices.ContainsFunc(peers, agent.IsName)
	if listsAddresses && !s.Disk.V.RaftState.V {
		c.MaxServers = len(s.LiteralOthers()) + 1
	}
	return c
}
