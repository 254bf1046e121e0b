package doctor

import (
	"net/netip"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Cluster is all that was observed.
type Cluster struct {
	Now   time.Time
	Local Local
	// Names are the local agent's join entries, as they resolve now.
	Names []Name
	// Agents are the addresses that were asked. The first is the local agent.
	Agents []Agent
	// Unasked counts the addresses past the limit.
	Unasked int
	// Votes is the raft configuration, if it could be read. NoVotes says why not.
	Votes   []consulapi.RaftServer
	NoVotes string
	// Catalog has the node ID of each server by name. It is empty if ACLs hide them.
	Catalog map[string]string
}

// Local is what only the local agent's settings and HTTP API tell.
type Local struct {
	DataDir, CertFile string
	Domain            string
	ACLs              bool
	// Exposure is what its settings give away.
	Exposure []finding.Finding
	// Program is how a shell finds consul-init.
	Program string
	// ClientEnv has the variables by which a command reaches the agent's HTTP API, if its settings tell.
	ClientEnv []string
	// Raft is the configuration in a server's own log, however old.
	Raft []consulapi.RaftServer
	// Leader is invalid if the agent named none.
	Leader netip.AddrPort
}

// Name is a join entry.
type Name struct {
	Entry string
	Addrs []netip.AddrPort
	// Err says why there is no address.
	Err string
}

// Member is an entry of a member list. Its texts come from peers.
type Member struct {
	Name, ID, Datacenter string
	// Addr is its gossip address. RaftAddr is invalid for a client.
	Addr, RaftAddr netip.AddrPort
	Alive          bool
	// Expect is its bootstrap_expect, and Bootstrap is set if it elects itself.
	Expect    int
	Bootstrap bool
	// Replica is set for a server that is never meant to vote.
	Replica bool
}

// Reach is how an address answered on the gossip port.
type Reach string

// Only Stopped and Unreachable show that no agent can be reached there.
const (
	Answers     Reach = "answers"
	OtherKey    Reach = "other key"
	Stopped     Reach = "stopped"
	Unreachable Reach = "unreachable"
	Hangs       Reach = "hangs"
	Garbled     Reach = "garbled"
)

// Agent is what one address said.
type Agent struct {
	// Member is its own entry if it answers, and else what others say of it.
	Member
	Reach Reach
	// Servers are those in its member list that have not left.
	Servers []Member
	// Namesake is its entry for the local agent's name, if that has another address.
	Namesake *Member
	// LiveMembers counts clients too.
	LiveMembers int
	// DeafToUDP is set if it answered over TCP, and to none of several UDP pings.
	DeafToUDP bool
	// Raft is nil if the status calls failed, and NoRaft then says why.
	Raft   *consulapi.ServerStatus
	NoRaft string
	// TLS has no chain if there was no handshake.
	TLS consulapi.Handshake
}

func (m Member) isServer() bool { return m.RaftAddr.IsValid() }

func (a Agent) isDown() bool { return a.Raft == nil && (a.Reach == Stopped || a.Reach == Unreachable) }

// hasData is true for a server that has been part of a cluster.
func (a Agent) hasData() bool { return a.Raft != nil && len(a.Raft.Peers) > 0 }

func (a Agent) expects() int { return a.Expect }

func (a Agent) isEmpty() bool { return a.Raft != nil && !a.hasData() }

func (a Agent) leader() netip.AddrPort {
	if a.Raft == nil {
		return netip.AddrPort{}
	}
	return a.Raft.Leader
}

func (a Agent) knows(other Agent) bool {
	for _, m := range a.Servers {
		if m.Alive && m.Addr == other.Addr {
			return true
		}
	}
	return false
}
