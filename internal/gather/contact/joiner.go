package contact

import (
	"net/netip"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/keyring"
)

// Joiner is what it takes to join a running agent to its peers. The follow-up
// gets it as JSON, from which its secrets are left out.
type Joiner struct {
	Name, DataDir string
	Self          agentconfig.Self
	// Servers is how many the agent is to know.
	Servers int
	// ACLs means that the agent checks the token of a request, which can take it long.
	ACLs bool

	// Peers are the join entries. Nameservers and Programs resolve them.
	Peers       []dnswait.Peer
	Nameservers []string
	Programs    []discover.Program `json:"-"`
	// Met are the addresses at which the gate met the agent's cluster.
	Met []netip.AddrPort
	// RememberedVoters are the gossip addresses that the other servers of its raft configuration had when it last ran.
	RememberedVoters []netip.AddrPort
	// FormerSelf is zero unless there is a handover to finish. LastRun is set for any server that remembers its peers.
	FormerSelf, LastRun agent.FormerSelf
	// NewID is the agent's node ID, if the catalog may keep its name for an older one. Token reads that catalog.
	NewID string
	Token secret.Text `json:"-"`

	Keys                           []keyring.Key `json:"-"`
	VerifyIncoming, VerifyOutgoing bool
	RPC                            consulapi.RPC
	// API gets no token for a join: the agent's own may not permit that, and none can be looked up without a leader.
	API consulapi.Endpoint
}

// NewJoiner is for an agent that speaks as client does.
func NewJoiner(l agent.Local, client gossip.Client) Joiner {
	j := Joiner{
		Name:           l.Config.NodeName.V,
		DataDir:        l.Config.DataDir.V,
		Self:           l.Network.Self,
		Servers:        l.Policy.FollowUp.Servers,
		ACLs:           l.Config.ACLsEnabled(),
		Peers:          l.Joins.Gating(),
		Nameservers:    l.Request.Nameservers,
		Programs:       l.Request.Programs,
		Keys:           client.Keys,
		VerifyIncoming: client.VerifyIncoming,
		VerifyOutgoing: client.VerifyOutgoing,
		RPC:            RPC(l),
	}
	api := OwnAPI(l)
	needsTLSFiles := api.TLS != consulapi.TLS{}
	if !needsTLSFiles || l.MayReadTLSFiles() {
		j.API = api
	}
	return j
}

// Gossip returns a client that speaks as the agent does.
func (j Joiner) Gossip() gossip.Client {
	return gossip.Client{Keys: j.Keys, VerifyIncoming: j.VerifyIncoming, VerifyOutgoing: j.VerifyOutgoing}
}
