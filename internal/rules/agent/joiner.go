package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
	"github.com/consul-init/consul-init/keyring"
)

// Joiner is what it takes to join a running agent to its peers. Its secrets are kept out of JSON.
type Joiner struct {
	Name, DataDir string
	Self          agentconfig.Self
	// Servers is how many the agent is to know.
	Servers       int
	WatchesEvents bool

	Peers            []dnswait.Peer
	Met              []netip.AddrPort
	RememberedVoters []netip.AddrPort
	Nameservers      []string
	Programs         []discover.Program `json:"-"`

	Keys                           []keyring.Key `json:"-"`
	VerifyIncoming, VerifyOutgoing bool
	RPC                            consulapi.RPC
	// API gets no token: the agent's own may not join, and none can be looked up without a leader.
	API consulapi.Endpoint
}

// Joiner is for an agent that speaks as client does.
func (l Local) Joiner(client gossip.Client) Joiner {
	j := Joiner{
		Name: l.Config.NodeName.V, DataDir: l.Config.DataDir.V, Self: l.Network.Self, Servers: l.Policy.Servers, WatchesEvents: l.Config.WatchesEvents,
		Peers: l.Joins.Gating(), Nameservers: l.Request.Nameservers, Programs: l.Request.Programs,
		Keys: client.Keys, VerifyIncoming: client.VerifyIncoming, VerifyOutgoing: client.VerifyOutgoing, RPC: l.RPC(),
	}
	if api := l.OwnAPI(); api.TLS == (consulapi.TLS{}) || l.MayReadTLSFiles() {
		j.API = api
	}
	return j
}

// RememberedVoters returns where a server last gossiped with the others of its raft
// configuration. Raft does not reach one that has moved, so that one has none.
func (l Local) RememberedVoters() []netip.AddrPort {
	if l.HasMoved() {
		return nil
	}
	raft := samecluster.Stored(l.Disk.V.Raft)
	return slices.DeleteFunc(slices.Clone(l.Disk.V.Memory.Peers), func(peer netip.AddrPort) bool {
		return !slices.ContainsFunc(raft, func(s samecluster.Server) bool { return s.Addr.Addr() == peer.Addr() })
	})
}
