package voters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// askTime bounds the questions to one address.
const askTime = 2 * time.Second

// target is an address to ask.
type target struct {
	// serf is its gossip address. raft is known only for the address of a voter.
	serf, raft netip.AddrPort
}

// answer is what one target said.
type answer struct {
	// server is nil if no server of the datacenter is there, or if it did not tell of its log.
	server *election.Found
	// list is empty unless an agent of the datacenter runs there.
	list gossip.List
	// err says why a server that runs there did not tell of its log.
	err error
	// timedOut means that the time for the questions has run out.
	timedOut bool
}

// withIDsOf keeps the voters' IDs that a server told while it waited, for as long as its log stays the same.
func (a answer) withIDsOf(earlier *election.Found) answer {
	if a.server == nil || a.server.Log == nil || earlier == nil || earlier.Log == nil {
		return a
	}
	if a.server.Runs && a.server.ID == earlier.ID && a.server.Log.Last == earlier.Log.Last {
		server := *a.server
		server.Log = earlier.Log
		a.server = &server
	}
	return a
}

type asker struct {
	gossip     gossip.Client
	rpc        consulapi.RPC
	datacenter string
}

func newAsker(l agent.Local) asker {
	return asker{gossip: contact.Gossip(l), rpc: contact.RPC(l), datacenter: l.Config.Datacenter.V}
}

// ask calls connected once something at the address has taken a connection.
func (a asker) ask(ctx context.Context, t target, connected func()) answer {
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	conn, err := gossip.Dial(ctx, t.serf)
	if err != nil {
		return a.askRaftAlone(ctx, t.raft)
	}
	connected()
	got := a.askOver(ctx, conn, t)
	got.timedOut = ctx.Err() != nil
	return got
}

func (a asker) askOver(ctx context.Context, conn net.Conn, t target) answer {
	list, err := a.gossip.MembersOver(ctx, conn, t.serf)
	if waiting, isGate := errors.AsType[*gossip.WaitingError](err); isGate {
		return a.readReport(waiting)
	}
	if err != nil || list.Datacenter() != a.datacenter {
		return a.askRaftAlone(ctx, t.raft)
	}

	i := slices.IndexFunc(list.Members, func(m gossip.Member) bool { return m.Addr == t.serf && m.Running() })
	if i < 0 || !list.Members[i].IsServer() || list.Members[i].IsReplica() {
		// It is a client, or the address is not its own. The servers in its list are asked next.
		return answer{list: list}
	}
	member := list.Members[i]
	raftAddr, _ := member.Port("port")
	status, err := a.rpc.Status(ctx, raftAddr)
	if err != nil {
		return answer{list: list, err: fmt.Errorf("the server at %v does not tell of its log: %w", raftAddr, err)}
	}
	return answer{list: list, server: running(member, raftAddr, status, list)}
}

func (a asker) readReport(waiting *gossip.WaitingError) answer {
	var server election.Server
	if waiting.Datacenter != a.datacenter || json.Unmarshal(waiting.Report, &server) != nil {
		return answer{}
	}
	return answer{server: &election.Found{Server: server}}
}

// askRaftAlone is for a voter's address at which gossip shows no agent of ours.
// Raft asks there for a vote all the same, and an empty server gives one whatever its key or datacenter.
func (a asker) askRaftAlone(ctx context.Context, addr netip.AddrPort) answer {
	if !addr.IsValid() {
		return answer{}
	}
	status, err := a.rpc.Status(ctx, addr)
	if err != nil || len(status.Peers) > 0 {
		return answer{}
	}
	return answer{server: &election.Found{Server: election.Server{Name: "a server", Addr: addr, Runs: true}}}
}

func running(member gossip.Member, raftAddr netip.AddrPort, status consulapi.ServerStatus, list gossip.List) *election.Found {
	found := &election.Found{Server: election.Server{
		Name:  member.Name,
		ID:    member.ID(),
		Addr:  raftAddr,
		Runs:  true,
		Leads: status.Leader == raftAddr,
	}}
	replicas := map[netip.AddrPort]bool{}
	for _, m := range list.Members {
		if m.IsServer() {
			addr, _ := m.Port("port")
			replicas[addr] = m.IsReplica()
			found.KnowsIDs = append(found.KnowsIDs, m.ID())
		}
	}
	if len(status.Peers) == 0 {
		return found
	}

	found.Log = &election.Log{Last: election.Position{Term: status.LastTerm, Index: status.LastIndex}}
	for _, peer := range status.Peers {
		if !replicas[peer] {
			found.Log.Voters = append(found.Log.Voters, election.Voter{Addr: peer})
		}
	}
	return found
}
