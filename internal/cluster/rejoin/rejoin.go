package rejoin

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// callTime bounds each question to an agent.
const callTime = 2 * time.Second

// Loop joins one agent to the other pools of its cluster.
type Loop struct {
	contact.Joiner
	// Remembered are servers that the agent has known, and that gossip may have forgotten.
	Remembered []samecluster.Server
	// NeverBlank is for a client that may have had a cluster. Even if it knows no server now, it is not joined to just any pool.
	NeverBlank bool
	// Joins counts those that were made.
	Joins int

	log    hclog.Logger
	client gossip.Client
	lookup dnswait.LookupFunc
	// warned has the refusals that were logged, so that each is logged once.
	warned map[refusal]bool
	// raft is the last reading of the agent's log, from which the next goes on.
	raft         raftlog.Reading
	warnedOfRaft bool
	// sawNameHeld means that the catalog has had an older ID under the agent's name, and failures counts the tries to free it.
	sawNameHeld bool
	failures    int
}

// New returns a Loop that has not looked yet.
func New(j contact.Joiner, log hclog.Logger) *Loop {
	return &Loop{
		Joiner: j,
		log:    log,
		client: j.Gossip(),
		lookup: discover.WithPrograms(j.Programs, discover.RetryTimeouts(discover.NewLookup(j.Nameservers))),
		warned: map[refusal]bool{},
	}
}

// Look resolves the join entries, and joins the agent to each pool of its cluster that they
// lead to. It returns true if the agent already has the servers that it needs.
//
// The agent is read anew before each join. A server with no data may join any pool, but
// after that it belongs to a cluster, and must not be joined to a second one.
func (l *Loop) Look(ctx context.Context) (done bool) {
	own, err := l.readOwnPool(ctx)
	if err != nil {
		return false
	}
	if l.hasEnoughServers(own) {
		return true
	}

	resolved := dnswait.Resolve(ctx, l.lookup, l.Peers, l.Self.IsSelf).Others
	for _, theirs := range l.otherPools(ctx, own.list, slices.Concat(l.Met, resolved)) {
		own, err = l.readOwnPool(ctx)
		if err != nil {
			return false
		}
		if l.hasEnoughServers(own) {
			return true
		}
		if own.list.RunsAt(theirs.From) {
			continue // an earlier join has brought this pool in
		}
		_ = l.joinIfOurs(ctx, own, theirs, l.whoseListedPool) // it logs its failure, and the next look tries again
	}
	return false
}

func (l *Loop) hasEnoughServers(own ownPool) bool {
	servers := len(own.list.Servers())
	if servers >= l.Servers {
		l.log.Info("the agent knows enough servers", "servers", servers)
		return true
	}
	// A leader alone is not enough: raft finds its peers by address, so an agent that gossips with none of them can have one.
	knowsMost := 2*servers > l.Servers
	if knowsMost && own.side.Leader.IsValid() {
		l.log.Info("the agent has a leader", "leader", own.side.Leader)
		return true
	}
	return false
}

// otherPools returns the member lists of a few of peers, if they show somebody whom the agent does not know.
func (l *Loop) otherPools(ctx context.Context, ours gossip.List, peers []netip.AddrPort) []gossip.List {
	ctx, cancel := context.WithTimeout(ctx, callTime/2)
	defer cancel()
	unknown := slices.SortedFunc(slices.Values(peers), netip.AddrPort.Compare)
	unknown = slices.Compact(unknown)
	unknown = slices.DeleteFunc(unknown, ours.RunsAt)

	var pools []gossip.List
	for list := range l.client.MembersOfEach(ctx, contact.Sample(unknown)) {
		// An unknown address can lead to our own pool, as a Kubernetes ClusterIP does. Only the list shows that.
		isNew := func(m gossip.Member) bool { return m.Running() && !ours.RunsAt(m.Addr) }
		if slices.ContainsFunc(list.Members, isNew) {
			pools = append(pools, list)
		}
	}
	return pools
}

func (l *Loop) whoseListedPool(ctx context.Context, own ownPool, theirs gossip.List) samecluster.Relation {
	return contact.WhosePool(ctx, l.RPC, own.side, theirs)
}
