package diagnosis

import (
	"crypto/x509"
	"net/netip"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// Stage says how the facts about a cluster were gathered. A rule runs only at the stages that have its inputs.
type Stage int

// The stages.
const (
	// Files reads deployment files: the settings of every agent are known, and no agent runs.
	Files Stage = 1 << iota
	// QuickLook asks the peers briefly, for an agent that is starting. They may be starting too.
	QuickLook
	// DryRun asks the peers thoroughly, for an agent that has yet to start.
	DryRun
	// Running asks the cluster from beside a running agent.
	Running
	// LocalOnly asks only the running agent itself, which knows all its servers.
	LocalOnly

	beforeStart = QuickLook | DryRun
	thorough    = DryRun | Running
	peersAsked  = beforeStart | Running
	always      = Files | peersAsked
)

// Cluster is all that is known about a cluster. It is the only input of the rules.
type Cluster struct {
	Stage Stage
	Now   time.Time
	Local Local
	// JoinEntries are those of the local agent, as they resolve now.
	JoinEntries []Name
	// Agents are the addresses that were asked, or the agents of the files. The first is the local agent.
	Agents []ObservedAgent
	// Unasked counts the addresses that were not asked, because there were too many.
	Unasked int
	// MaxServers is how many servers there can be, if the settings tell.
	MaxServers int
	// RaftConfig is the raft configuration, if it could be read. RaftConfigProblem says why not.
	RaftConfig        []consulapi.RaftServer
	RaftConfigProblem string
	// Catalog has the servers by name. If it is empty, CatalogProblem says why.
	Catalog        map[string]consulapi.Node
	CatalogProblem string
	// Autopilot is the cluster's settings, if they could be read.
	Autopilot *consulapi.Autopilot
	// Stranded is a sample of the agents that are in the catalog and run, yet are not members and know no live server.
	Stranded []Member
	// UnreachableClients are the clients that some other agent cannot reach.
	UnreachableClients []ObservedAgent
	WAN                WAN
	// Token is what the servers make of the local agent's token, if they were asked.
	Token *agent.Fact[consulapi.Admission]
	// OtherTokens is the same for the tokens of its services, of DNS and of replication.
	OtherTokens []TokenAnswer
	// Trials are what came of using the running agent. It is nil if that was not tried.
	Trials *outcome.Trials
	// Keep is the operator's choice among sides that cannot all be kept: the name or address of a server.
	Keep string
}

// Local is what only the local agent's host and HTTP API tell.
type Local struct {
	DataDir string
	// Program is the name or path by which a shell runs consul-init.
	Program string
	// ClientEnv has the variables by which a command reaches the agent's HTTP API, if its settings tell.
	ClientEnv []string
	// Raft is the configuration in a server's own log, however old.
	Raft []consulapi.RaftServer
	// Leader is invalid if the agent named none. Peers are the addresses in raft.
	Leader netip.AddrPort
	Peers  []netip.AddrPort
	// Certificates are the agent's own and its CAs, by the path of their file.
	Certificates map[string]*x509.Certificate
	// APIErr says why the HTTP API gave neither Leader nor Peers.
	APIErr error
}

// WAN is what a server knows of the pool that links datacenters.
type WAN struct {
	Names []Name
	// Peers are the addresses that Names resolve to, except the server's own.
	Peers []WANPeer
	// Servers are those in any WAN member list. It is empty if no list was seen.
	Servers []Member
}

// WANPeer is what an address of a WAN join entry said.
type WANPeer struct {
	Addr  netip.AddrPort
	Reach Reach
	// IsLAN means that it gave the list of a LAN pool.
	IsLAN bool
	// Datacenters are those with a live server in its list.
	Datacenters []string
}

// Route says which members reach an agent's gossip port.
type Route struct {
	// From names the members whose ping it answered, and NotFrom those whose ping it did not.
	From, NotFrom []string
	// RunsAt is an address at which it answers, though it advertises another.
	RunsAt netip.AddrPort
}

// WrongPort is a join entry that leads to a host whose agent has another serf port.
type WrongPort struct {
	agent.Join
	Served uint16
}

// Name is a join entry.
type Name struct {
	Entry string
	Addrs []netip.AddrPort
	// Err says why there is no address.
	Err string
	// Unanswered means that the lookup failed or took too long, so the entry may well stand for some agents.
	Unanswered bool
}

// Member is what an agent's settings or a member list say of it. Its texts may come from peers.
type Member struct {
	// Datacenter is empty if it is not known.
	Name, ID, Datacenter, Version string
	// Title stands in for the name in deployment files, such as "StatefulSet consul".
	Title string
	// Addr is its gossip address. RaftAddr is invalid for a client, and in files.
	Addr, RaftAddr netip.AddrPort
	Alive, Server  bool
	// Expect is its bootstrap_expect, and Bootstrap is set if it elects itself.
	Expect    int
	Bootstrap bool
	// Replica is set for a server that is never meant to vote.
	Replica   bool
	OffersTLS bool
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
	// Waiting is a server that consul-init holds back. Consul does not run there yet.
	Waiting Reach = "waiting"
	// Planned is an agent that has yet to start, and NotAsked one that is listed and was not asked.
	Planned  Reach = "planned"
	NotAsked Reach = "not asked"
)
